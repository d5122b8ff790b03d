"""Run the TPC-H queries on Spark: as written, with Spark's optimizer, and as `planner sql` says.

Fails unless the written SQL returns the original's rows, and Spark executes it with the plan's join
tree, build sides and modes. Spark's own two runs of each query are kept until --fresh.
"""

import argparse
import json
import pickle
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness import join_tree, rows
from harness.datasets import Dataset, Query
from harness.paths import DATA
from harness.planner import catalog, planner
from harness.spark import cluster
from harness.spark.cluster import Cluster, Run

HEADINGS = ["query", "default MB", "CBO MB", "ours MB", "default s", "CBO s", "ours s"]


@dataclass(frozen=True)
class Comparison:
    default: Run
    cost_based: Run
    ours: Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all 22")
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")
    parser.add_argument("--search", choices=["greedy", "global"], default="global")
    parser.add_argument("--fresh", action="store_true", help="run Spark's own plans again")
    parser.add_argument("--transfers", action="store_true", help="list each shuffle and broadcast")


def run(args: argparse.Namespace) -> int:
    dataset = Dataset("tpch", args.scale)
    flags = ["--catalog", str(catalog(dataset)), "--search", args.search]
    flags += ["--hosts", str(cluster.EXECUTORS), "--target", "spark"]
    comparisons, failures = [], 0
    with cluster.start(dataset) as spark:
        print_row(HEADINGS)
        for query in dataset.queries(args.queries):
            script = planner("sql", query.path, "--dialect", "spark", *flags)
            plan = json.loads(planner("plan", query.path, "--format", "json", *flags))
            comparison = Comparison(
                baseline(spark, dataset, query, cost_based=False, fresh=args.fresh),
                baseline(spark, dataset, query, cost_based=True, fresh=args.fresh),
                spark.run(script.removesuffix(";\n").split(";\n")),
            )
            comparisons.append(comparison)
            report(query, comparison, args.transfers)
            for fault in faults(comparison, join_tree.planned(plan)):
                print(f"  FAILED: {fault}")
                failures += 1
    summarize(comparisons)
    return 1 if failures else 0


def baseline(spark: Cluster, dataset: Dataset, query: Query, cost_based: bool, fresh: bool) -> Run:
    variant = "cost-based" if cost_based else "default"
    path = DATA / "spark" / dataset.name / f"{query.path.stem}-{variant}.pickle"
    if fresh or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(spark.run([query.text], cost_based)))
    kept: Run = pickle.loads(path.read_bytes())
    return kept


def faults(comparison: Comparison, planned: join_tree.Tree) -> list[str]:
    found = []
    if difference := rows.difference(comparison.default.rows, comparison.ours.rows):
        found.append(difference)
    if comparison.ours.tree != planned:
        found.append(f"Spark ran {comparison.ours.tree}\n  in place of {planned}")
    return found


def report(query: Query, comparison: Comparison, transfers: bool) -> None:
    runs = {"default": comparison.default, "CBO": comparison.cost_based, "ours": comparison.ours}
    megabytes = [f"{run.bytes_moved / 1e6:.2f}" for run in runs.values()]
    print_row([query.name, *megabytes, *(f"{run.seconds:.1f}" for run in runs.values())])
    for name, run in runs.items() if transfers else []:
        print(f"  {name}: {run.tree}")
        for moved in run.transfers:
            print(f"    {moved.size / 1e6:8.2f} MB {moved.kind} of {', '.join(moved.columns)}")


def summarize(comparisons: list[Comparison]) -> None:
    columns = list(zip(*((c.default, c.cost_based, c.ours) for c in comparisons), strict=True))
    megabytes = [f"{sum(run.bytes_moved for run in runs) / 1e6:.2f}" for runs in columns]
    seconds = [f"{sum(run.seconds for run in runs):.1f}" for runs in columns]
    print_row(["total", *megabytes, *seconds])
    *theirs, ours = columns
    for name, runs in zip(["Spark's default", "Spark's CBO"], theirs, strict=True):
        ratio = statistics.geometric_mean(
            a.bytes_moved / b.bytes_moved for a, b in zip(runs, ours, strict=True)
        )
        print(f"{name} moves {ratio:.2f} times our bytes (geometric mean)")


def print_row(cells: Sequence[str]) -> None:
    print(f"{cells[0]:9}", *(f"{cell:>10}" for cell in cells[1:]), flush=True)
