"""Run queries on Spark as they are written, and as `planner hint` returns them.

Fails unless each edited query returns the original's column names, types and rows, Spark obeys each
hint, adds no nested loop and prunes as many scans, and a second `planner hint` changes nothing.
A query that comes back byte for byte is not run, and counts as moving the same bytes.
"""

import argparse
import random
import re
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import HarnessError, datasets, rows
from harness.datasets import Dataset
from harness.hint import everyday, random_joins
from harness.planner import catalog, planner
from harness.spark import cluster
from harness.spark.cluster import for_spark
from harness.spark.executed import ExecutedPlan

SPARKS_THRESHOLD = 10 << 20
THRESHOLD = "SET spark.sql.autoBroadcastJoinThreshold = {}"
PARTITIONS = "SET spark.sql.shuffle.partitions = 8"
HINT = re.compile(r"\b(BROADCAST|MERGE)\([^()]+\)")


@dataclass(frozen=True)
class Outcome:
    columns: list[tuple[str, str]]
    rows: list[tuple[object, ...]]
    joins: list[tuple[str, str | None]]
    pruned_scans: int
    bytes_moved: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all")
    parser.add_argument(
        "--catalog-scale", type=float, help="choose the edits for this scale (default: --scale)"
    )
    parser.add_argument("--everyday", action="store_true", help="add jobs on TPC-H's tables")
    parser.add_argument("--random", type=int, default=0, metavar="N", help="add N random joins")
    parser.add_argument("--sample", type=int, metavar="N", help="run N edited queries of each kind")
    parser.add_argument("--seed", type=int, default=1, help="for both of these (default: 1)")


def run(args: argparse.Namespace) -> int:
    failures, rng = 0, random.Random(args.seed)
    for dataset in datasets.chosen(args):
        standard = {query.name: for_spark(query.text) for query in dataset.queries(args.queries)}
        suites = {dataset.name: standard}
        if dataset.benchmark == "tpch":
            suites["everyday"] = everyday() if args.everyday else {}
            suites["random"] = {f"random/{n}": random_joins.query(rng) for n in range(args.random)}
        with cluster.start(dataset) as spark:
            for name, queries in suites.items():
                failures += run_suite(name, queries, spark, dataset, args) if queries else 0
    return 1 if failures else 0


def run_suite(
    suite: str,
    queries: dict[str, str],
    spark: cluster.Cluster,
    dataset: Dataset,
    args: argparse.Namespace,
) -> int:
    """Prints a table, and returns the number of faults."""
    planned_for = Dataset(dataset.benchmark, args.catalog_scale or dataset.scale)
    hinted = dict(zip(queries, hint(list(queries.values()), planned_for), strict=True))
    if hint(list(hinted.values()), planned_for) != list(hinted.values()):
        raise HarnessError(f"planner hint changes its own output for {suite}")
    edited = [name for name in queries if hinted[name] != queries[name]]
    print(f"\n{suite}: {len(edited)} of {len(queries)} queries are edited", flush=True)
    if args.sample and not edited:
        raise HarnessError("there is no edited query to sample: use a larger --catalog-scale")
    if args.sample:
        edited = sorted(random.Random(args.seed).sample(edited, min(args.sample, len(edited))))

    failures, ratios = 0, dict.fromkeys(edited if args.sample else queries, 1.0)
    print(f"{'query':20} {'hints':>5} {'default MB':>10} {'ours MB':>10}")
    for name in edited:
        session = spark.session([threshold(dataset), PARTITIONS])
        default, ours = execute(session, queries[name]), execute(session, hinted[name])
        ratios[name] = max(default.bytes_moved, 1) / max(ours.bytes_moved, 1)
        megabytes = [f"{outcome.bytes_moved / 1e6:10.2f}" for outcome in (default, ours)]
        print(f"{name:20} {len(HINT.findall(hinted[name])):5}", *megabytes, flush=True)
        last_statement = statements(hinted[name])[-1]
        for fault in [*differences(default, ours), *unused_hints(session, last_statement)]:
            print(f"  FAILED: {fault}")
            failures += 1
    mean = statistics.geometric_mean(ratios.values())
    print(f"Spark's default moves {mean:.2f} times our bytes (geometric mean of {len(ratios)})")
    return failures


def statements(script: str) -> list[str]:
    return script.split(";\n")


def threshold(dataset: Dataset) -> str:
    """Below scale factor 1 it shrinks with the tables, or Spark would broadcast them all."""
    return THRESHOLD.format(round(SPARKS_THRESHOLD * min(dataset.scale, 1)))


def hint(queries: list[str], dataset: Dataset) -> list[str]:
    """What `planner hint --write` makes of each query."""
    setting = f"{threshold(dataset)};\n"
    flags = ["--catalog", str(catalog(dataset)), "--hosts", str(cluster.EXECUTORS)]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{position}.sql" for position in range(len(queries))]
        for path, query in zip(paths, queries, strict=True):
            path.write_text(setting + query)
        planner("hint", folder, "--engine", "spark", "--write", *flags)
        return [path.read_text().removeprefix(setting) for path in paths]


def execute(session: Any, script: str) -> Outcome:
    """Runs each statement, and describes the last."""
    cluster.drop_broadcasts(session)
    *_, frame = (session.sql(statement) for statement in statements(script))
    found = [tuple(row) for row in frame.collect()]
    plan = ExecutedPlan(frame)
    moved = sum(transfer.size for transfer in plan.transfers(cluster.EXECUTORS))
    return Outcome(frame.dtypes, found, plan.joins(), plan.pruned_scans(), moved)


def differences(default: Outcome, ours: Outcome) -> Iterator[str]:
    if ours.columns != default.columns:
        yield f"the columns {ours.columns} in place of {default.columns}"
    if difference := rows.difference(default.rows, ours.rows):
        yield difference
    yield from (f"a {mode} join ignores its hint" for mode, fate in ours.joins if fate == "ignored")
    if nested_loops(ours) > nested_loops(default):
        yield "a new nested loop"
    if ours.pruned_scans < default.pruned_scans:
        yield "a scan has lost its dynamic partition pruning"


def nested_loops(outcome: Outcome) -> int:
    return sum(mode in ("cartesian", "broadcast nested loop") for mode, _ in outcome.joins)


def unused_hints(session: Any, sql: str) -> Iterator[str]:
    """Spark drops a hint that reaches no join. Without any one, fewer joins must have a hint."""

    def hinted_joins(text: str) -> int:
        plan = session.sql(text)._jdf.queryExecution().optimizedPlan()
        return len(re.findall(r"Hint=\(strategy=", plan.toString()))

    with_all = hinted_joins(sql)
    for found in HINT.finditer(sql):
        if (
            hinted_joins(f"{sql[: found.start()]}BROADCAST(no_table){sql[found.end() :]}")
            >= with_all
        ):
            yield f"{found.group()} reaches no join"
