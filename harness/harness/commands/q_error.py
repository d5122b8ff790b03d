"""Measure how far the estimates of inner hash joins are from their true rows.

The q-error is the larger of estimate / truth and truth / estimate, both taken as 1 at least.
It also counts the truths that lie outside their estimate's plausible range.
"""

import argparse
import statistics
from typing import NamedTuple

from harness import datasets, true_rows


class Outcome(NamedTuple):
    q_error: float
    is_below_range: bool
    is_above_range: bool
    range_width: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all")
    datasets.add_arguments(parser)
    parser.add_argument("--estimator", choices=["refined", "impala"], default="refined")
    parser.add_argument("--search", choices=["global", "greedy"], default="global")
    parser.add_argument(
        "--statistics", choices=true_rows.STATISTICS, default="all", help="what the catalog keeps"
    )
    parser.add_argument(
        "--over", type=float, default=20, metavar="Q", help="list the joins with an error over Q"
    )


def run(args: argparse.Namespace) -> int:
    outcomes: dict[str, list[Outcome]] = {}
    for dataset in datasets.chosen(args):
        flags = ["--estimator", args.estimator, "--search", args.search]
        with true_rows.counter(dataset, args.statistics) as counter:
            for plan in counter.plans(dataset.queries(args.queries), *flags):
                some = (measure(plan, join, args.over) for join in plan.inner_joins())
                outcomes.setdefault(dataset.name, []).extend(some)
    if len(outcomes) > 1:
        outcomes["all"] = [outcome for own in outcomes.values() for outcome in own]
    print(f"{'':16} {'joins':>6} {'median':>8} {'90%':>8} {'99%':>8} {'worst':>10}", end="")
    print(f" {'below range':>12} {'above':>6} {'median width':>13}")
    for name, own in outcomes.items():
        if len(own) > 1:
            report(name, own)
    return 0


def measure(plan: true_rows.Plan, join: true_rows.Node, over: float) -> Outcome:
    error, truth = plan.q_error(join), plan.true_rows(join)
    if error > over:
        keys = ", ".join(" = ".join(key) for key in join["keys"])
        figures = f"{error:.1f}: estimated {join['rows']}, true {truth}"
        print(f"{plan.query.name} node {join['id']} {figures} ({keys})", flush=True)
    low, high = join["estimate"].get("range", [join["rows"]] * 2)
    return Outcome(error, max(truth, 1) < low, truth > high, max(high, 1) / max(low, 1))


def report(name: str, outcomes: list[Outcome]) -> None:
    errors, below, above, widths = zip(*outcomes, strict=True)
    cuts = statistics.quantiles(errors, n=100, method="inclusive")
    print(f"{name:16} {len(errors):6} {cuts[49]:8.2f} {cuts[89]:8.2f} {cuts[98]:8.0f}", end="")
    print(f" {max(errors):10.0f} {statistics.mean(below):12.1%}", end="")
    print(f" {statistics.mean(above):6.1%} {statistics.median(widths):13.1f}")
