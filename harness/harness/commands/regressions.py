"""Fail if estimates or plans are worse than those in harness/benchmarks/recorded.

Each query has the estimate and the true rows of its last inner join, the worst q-error of any, and
its plan's cost as plan-quality measures it. All are of the global search.
"""

import argparse
import csv
import statistics
from pathlib import Path

from harness import true_rows
from harness.commands.plan_quality import work
from harness.datasets import Dataset
from harness.sources import BENCHMARKS

DATASETS = {"tpch": 0.1, "tpcds": 0.1, "marketplace": 0.1, "baseball": 1, "flights": 1, "forum": 1}
MEASURES = ["q_error", "worst_q_error", "join_bytes", "joined_rows"]
# How many times its recorded figure a measure may be: for one query, and for a geometric mean.
QUERY_TOLERANCE = 2
MEAN_TOLERANCE = 1.03

# Figures by query and name.
Figures = dict[str, dict[str, float]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--benchmark", choices=DATASETS, help="default: all")
    parser.add_argument("--update", action="store_true", help="record today's figures")


def run(args: argparse.Namespace) -> int:
    faults = []
    for benchmark in [args.benchmark] if args.benchmark else DATASETS:
        dataset = Dataset(benchmark, DATASETS[benchmark])
        path = BENCHMARKS / "recorded" / f"{dataset.name}.csv"
        with true_rows.counter(dataset) as counter:
            plans = counter.plans(dataset.queries(), "--search", "global")
            today = {plan.query.name: figures(plan) for plan in plans if plan.inner_joins()}
        if args.update:
            write(path, today)
        faults += compare(dataset.name, read(path), today)
    for fault in faults:
        print(f"worse: {fault}")
    if faults:
        print("if that is meant, record it with `harness/run regressions --update`")
    return 1 if faults else 0


def figures(plan: true_rows.Plan) -> dict[str, float]:
    last, cost = max(plan.inner_joins(), key=lambda join: len(plan.aliases(join))), work(plan)
    return {
        "estimate": last["rows"],
        "truth": plan.true_rows(last),
        "q_error": round(plan.q_error(last), 2),
        "worst_q_error": round(max(map(plan.q_error, plan.inner_joins())), 2),
        "join_bytes": round(cost.join_bytes),
        "joined_rows": round(cost.joined_rows),
    }


def compare(dataset: str, recorded: Figures, today: Figures) -> list[str]:
    if recorded.keys() != today.keys():
        return [f"{query} has joins in one run only" for query in recorded.keys() ^ today.keys()]
    faults, means = [], []
    for measure in MEASURES:
        ratios = {query: today[query][measure] / recorded[query][measure] for query in today}
        mean = statistics.geometric_mean(ratios.values())
        means.append(f"{measure} {mean:.3f}x")
        if mean > MEAN_TOLERANCE:
            faults.append(f"{dataset}: the mean {measure} is {mean:.2f}x")
        worse = {query: ratio for query, ratio in ratios.items() if ratio > QUERY_TOLERANCE}
        faults += [f"{query}: {measure} is {ratio:.1f}x" for query, ratio in worse.items()]
    print(f"{dataset}, {len(today)} queries: {', '.join(means)}", flush=True)
    return faults


def read(path: Path) -> Figures:
    rows = csv.DictReader(path.read_text().splitlines())
    return {row["query"]: {measure: float(row[measure]) for measure in MEASURES} for row in rows}


def write(path: Path, recorded: Figures) -> None:
    rows = [{"query": query, **own} for query, own in recorded.items()]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
