"""Measure how far the estimates of inner hash joins are from their true rows.

The q-error is the larger of estimate / truth and truth / estimate, both taken as 1 at least.
"""

import argparse
import statistics

from harness import datasets, true_rows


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
    errors: dict[str, list[float]] = {}
    for dataset in datasets.chosen(args):
        flags = ["--estimator", args.estimator, "--search", args.search]
        with true_rows.counter(dataset, args.statistics) as counter:
            for plan in counter.plans(dataset.queries(args.queries), *flags):
                errors.setdefault(dataset.name, []).extend(measure(plan, args.over))
    if len(errors) > 1:
        errors["all"] = [error for some in errors.values() for error in some]
    print(f"{'':12} {'joins':>6} {'median':>8} {'90%':>8} {'99%':>8} {'worst':>10}")
    for name, some in errors.items():
        if len(some) > 1:
            cuts = statistics.quantiles(some, n=100, method="inclusive")
            figures = f"{cuts[49]:8.2f} {cuts[89]:8.2f} {cuts[98]:8.0f} {max(some):10.0f}"
            print(f"{name:12} {len(some):6} {figures}")
    return 0


def measure(plan: true_rows.Plan, over: float) -> list[float]:
    errors = []
    for join in plan.joins():
        if (join["op"], join["kind"]) == ("hash_join", "inner"):
            estimate, truth = max(join["rows"], 1), max(plan.true_rows(join), 1)
            errors.append(max(estimate / truth, truth / estimate))
            if errors[-1] > over:
                keys = ", ".join(" = ".join(key) for key in join["keys"])
                figures = f"{errors[-1]:.1f}: estimated {estimate}, true {truth}"
                print(f"{plan.query.name} node {join['id']} {figures} ({keys})", flush=True)
    return errors
