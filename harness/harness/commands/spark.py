"""Time queries on Spark: as written, with Spark's optimizer, and as `planner sql` says.

The contenders take turns, with equal settings, after a round that warms up. Our plan runs twice in
each round, which shows the noise. Fails unless the written SQL returns the original's rows, and on
TPC-H unless Spark executes it with the plan's join tree, build sides and modes. With buckets it
also fails unless Spark shuffles as often as the plan does.
"""

import argparse
import itertools
import json
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from harness import join_tree, rows
from harness.datasets import Dataset, Query
from harness.planner import catalog, planner
from harness.sources import SOURCES
from harness.spark import cluster
from harness.spark.cluster import Cluster, Run
from harness.spark.executed import HASHED

THEIRS = ["default", "CBO"]
SHOWN = [*THEIRS, "ours"]
# A query is a loss if we take this many times the seconds or the bytes.
LOSS = 1.2
# Flags that give other plans of a query, from the same estimates and at the same prices.
OTHER_PLANS = [
    ["--search", "greedy", "--estimator", "refined"],
    *(["--search", "global", "--set", f"broadcast_bytes_limit={n}"] for n in ("100kb", "10mb")),
]


@dataclass(frozen=True)
class Planned:
    statements: list[str]
    tree: join_tree.Tree
    work: float
    shuffles: int

    @property
    def has_joins(self) -> bool:
        return not isinstance(self.tree, str)


@dataclass(frozen=True)
class Comparison:
    query: Query
    plans: dict[str, Planned]
    runs: dict[str, Run]

    def seconds(self, *contenders: str) -> float:
        """The time of the fastest of them."""
        return min(self.runs[name].seconds for name in contenders)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all")
    parser.add_argument("--benchmark", choices=SOURCES, default="tpch")
    parser.add_argument("--scale", type=float, default=3, help="the scale factor (default: 3)")
    parser.add_argument("--engine", default="spark", help="a description, as from `calibrate`")
    parser.add_argument("--search", choices=["greedy", "global"], default="global")
    parser.add_argument("--runs", type=int, default=2, help="timed rounds; the least time counts")
    parser.add_argument("--other-plans", action="store_true", help="check how cost ranks plans")
    parser.add_argument("--transfers", action="store_true", help="list each shuffle and broadcast")
    parser.add_argument("--buckets", nargs="+", default=[], metavar="TABLE.COLUMN")


def run(args: argparse.Namespace) -> int:
    dataset = Dataset(args.benchmark, args.scale)
    buckets = dict(name.split(".") for name in args.buckets)
    flags = ["--catalog", str(with_buckets(catalog(dataset), buckets)), "--engine", args.engine]
    flags += ["--hosts", str(cluster.EXECUTORS)]
    comparisons, failures = [], 0
    with cluster.start(dataset, buckets) as spark:
        print_row("query", [f"{name} {unit}" for unit in ("s", "MB") for name in SHOWN])
        for query in dataset.queries(args.queries):
            plans = {"ours": plan(query, [*flags, "--search", args.search])}
            for other in OTHER_PLANS if args.other_plans else []:
                planned = plan(query, flags + other)
                if all(planned.tree != known.tree for known in plans.values()):
                    plans[" ".join(other)] = planned
            rounds = args.runs if plans["ours"].has_joins else 0
            comparisons.append(Comparison(query, plans, race(spark, query, plans, rounds)))
            report(comparisons[-1], args.transfers)
            for fault in faults(comparisons[-1], args.benchmark == "tpch", bool(buckets)):
                print(f"  FAILED: {fault}")
                failures += 1
    summarize_bytes(comparisons)
    if timed := [it for it in comparisons if args.runs and it.plans["ours"].has_joins]:
        summarize_seconds(timed)
        if args.other_plans:
            summarize_ranking(timed)
    return 1 if failures else 0


def with_buckets(path: Path, buckets: dict[str, str]) -> Path:
    """The catalog of the same tables, as `Cluster` stores them."""
    if not buckets:
        return path
    document = json.loads(path.read_text())
    for table in document["tables"]:
        if key := buckets.get(table["name"]):
            table["bucketing"] = {
                "columns": [key],
                "buckets": cluster.PARTITIONS,
                "scheme": "spark",
            }
    path = path.with_suffix(".bucketed.json")
    path.write_text(json.dumps(document))
    return path


def plan(query: Query, flags: list[str]) -> Planned:
    statements = planner("sql", query.path, *flags).removesuffix(";\n").split(";\n")
    document = json.loads(planner("plan", query.path, "--format", "json", *flags))
    shuffles = sum(node.get("distribution") == "hash" for node in document["nodes"])
    return Planned(statements, join_tree.planned(document), document["totals"]["work"], shuffles)


def race(spark: Cluster, query: Query, plans: dict[str, Planned], rounds: int) -> dict[str, Run]:
    texts = {name: [cluster.for_spark(query.text)] for name in THEIRS}
    texts |= {name: planned.statements for name, planned in plans.items()}
    runs = {name: spark.run(text, name == "CBO") for name, text in texts.items()}
    texts["again"], runs["again"] = texts["ours"], runs["ours"]
    times: dict[str, list[float]] = {name: [] for name in texts}
    for _, name in itertools.product(range(rounds), texts):
        times[name].append(spark.seconds(texts[name], name == "CBO"))
    return {n: replace(it, seconds=min(times[n], default=it.seconds)) for n, it in runs.items()}


def faults(comparison: Comparison, checks_tree: bool, counts_shuffles: bool) -> list[str]:
    runs, planned = comparison.runs, comparison.plans["ours"]
    found = [rows.difference(runs["default"].rows, runs[name].rows) for name in comparison.plans]
    # Adaptive execution drops the plan of a result that turns out empty, and its metrics with it.
    is_dropped = not runs["ours"].rows and runs["ours"].tree == ()
    if checks_tree and not is_dropped and runs["ours"].tree != planned.tree:
        found.append(f"Spark ran {runs['ours'].tree}\n  in place of {planned.tree}")
    shuffles = sum(moved.kind == HASHED for moved in runs["ours"].transfers)
    if counts_shuffles and not is_dropped and shuffles != planned.shuffles:
        found.append(f"Spark ran {shuffles} shuffles in place of {planned.shuffles}")
    return [fault for fault in found if fault]


def report(comparison: Comparison, transfers: bool) -> None:
    runs = {name: comparison.runs[name] for name in SHOWN}
    cells = [run.seconds for run in runs.values()] + [r.bytes_moved / 1e6 for r in runs.values()]
    print_row(comparison.query.name, [f"{cell:.2f}" for cell in cells])
    for name, planned in comparison.plans.items() if len(comparison.plans) > 1 else []:
        print(f"  {comparison.seconds(name):6.2f} s for work of {planned.work:.3g}: {name}")
    for name, run in runs.items() if transfers else []:
        print(f"  {name}: {run.tree}")
        for moved in run.transfers:
            print(f"    {moved.size / 1e6:8.2f} MB {moved.kind} of {', '.join(moved.columns)}")


def summarize_bytes(comparisons: list[Comparison]) -> None:
    print(f"As geometric means of {len(comparisons)} queries:")
    for name in THEIRS:
        ratios = (bytes_ratio(it.runs[name], it.runs["ours"]) for it in comparisons)
        print(f"{name} moves {statistics.geometric_mean(ratios):.2f}x our bytes")
    for it in comparisons:
        if (more := bytes_ratio(it.runs["ours"], it.runs["default"])) > LOSS:
            print(f"loss: {it.query.name} moves {more:.2f}x the bytes of Spark's default")


def summarize_seconds(comparisons: list[Comparison]) -> None:
    print(f"As geometric means of the {len(comparisons)} with joins:")
    for name in THEIRS:
        ratios = (it.seconds(name) / it.seconds("ours") for it in comparisons)
        print(f"{name} takes {statistics.geometric_mean(ratios):.2f}x our seconds")
    twins = [[it.seconds("ours"), it.seconds("again")] for it in comparisons]
    noise = [max(times) / min(times) for times in twins]
    print(f"noise: {statistics.median(noise):.2f}x at the median, {max(noise):.2f}x at worst")
    for it in comparisons:
        if (slower := it.seconds("ours", "again") / it.seconds(*THEIRS)) > LOSS:
            print(f"loss: {it.query.name} takes {slower:.2f}x the seconds of Spark's better plan")


def bytes_ratio(a: Run, b: Run) -> float:
    return a.bytes_moved / b.bytes_moved if a.bytes_moved and b.bytes_moved else 1.0


def summarize_ranking(comparisons: list[Comparison]) -> None:
    for name in THEIRS:
        ratios = (it.seconds(name) / it.seconds(*THEIRS, *it.plans) for it in comparisons)
        print(f"{name} takes {statistics.geometric_mean(ratios):.2f}x the seconds of the best plan")
    agreed = [
        it.plans[faster].work < it.plans[slower].work
        for it in comparisons
        for faster, slower in itertools.permutations(it.plans, 2)
        if it.seconds(slower) > LOSS * it.seconds(faster)
    ]
    print(f"of {len(agreed)} pairs of plans over {LOSS}x apart, cost orders {sum(agreed)} right")


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:15}", *(f"{cell:>10}" for cell in cells), flush=True)
