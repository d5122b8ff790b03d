"""Plant each kind of fault on Spark's executors, review the event log, and run the pasted fix.

Fails unless the review names the join, its rows and bytes are those of Spark's own metrics, and the
fix removes the fault and keeps the result. With --tpch it counts the problems that are found in the
TPC-H queries when Spark runs them as `planner sql` says.
"""

import argparse
import json
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import rows
from harness.datasets import Dataset
from harness.paths import DATA
from harness.planner import catalog, planner
from harness.spark import cluster
from harness.spark.executed import ExecutedPlan
from harness.spark.faults import FAULTS, TABLES, Fault

LOGS = DATA / "event-logs"
# Little memory and small partitions let tables of a few million rows show each fault.
SMALL = {
    "spark.memory.fraction": "0.15",
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "16m",
}
HINT = re.compile(r"SELECT( /\*\+ .*? \*/)?")
HEADINGS = ["fault", "s before", "s after", "MB before", "MB after"]


@dataclass(frozen=True)
class Outcome:
    """One query's result and review. A query that failed has no rows."""

    rows: list[tuple[object, ...]] | None
    seconds: float
    bytes_moved: int | None
    review: Any
    # Where the review's figures differ from Spark's own.
    mismatches: list[str]

    def problems(self) -> list[Any]:
        return [it for it in self.review["findings"] if it["severity"] == "problem"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="FAULT", help="default: all")
    parser.add_argument("--tpch", type=float, metavar="SCALE", help="review TPC-H instead")


def run(args: argparse.Namespace) -> int:
    folder = LOGS / ("tpch" if args.tpch else "faults")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(folder)}
    with cluster.session(settings | ({} if args.tpch else SMALL)) as session:
        if args.tpch:
            return review_tpch(session, folder, Dataset("tpch", args.tpch))
        for table, query in TABLES.items():
            session.sql(f"CREATE TABLE {table} USING parquet AS {query}")
        # The first fault should not pay for warming up the executors.
        session.sql(
            "SELECT /*+ MERGE(stores) */ * FROM offers JOIN stores ON o_store = s_id"
        ).count()
        print_row(HEADINGS)
        chosen = [fault for fault in FAULTS if fault.name in args.names or not args.names]
        failures = 0
        for fault in chosen:
            for failure in plant(session, folder, fault):
                print(f"  FAILED: {failure}")
                failures += 1
    return 1 if failures or not chosen else 0


def plant(session: Any, folder: Path, fault: Fault) -> list[str]:
    before = execute(session, folder, fault.name, [*fault.settings, fault.query])
    finding = next(iter(before.problems()), None)
    if not finding or (finding["code"], tables(before.review, finding["node"])) != (
        fault.code,
        fault.tables,
    ):
        return [f"{fault.name}: the verdict is `{before.review['verdict']}`"]
    if (before.rows is None) != fault.fails:
        return [f"{fault.name}: whether it failed is not as expected"]
    paste = finding["advice"].split("\n")[1:]
    statements = [fault.rewritten] if fault.rewritten else pasted(paste, fault.query)
    if not statements:
        print_row([fault.name, f"{before.seconds:.1f}", "", megabytes(before), ""])
        most_frequent = session.sql(paste[0].removesuffix(";")).first()
        return before.mismatches + ([] if most_frequent["n"] > 1 else ["no key repeats"])
    after = execute(session, folder, f"{fault.name}, fixed", [*fault.settings, *statements])
    seconds = [f"{it.seconds:.1f}" for it in (before, after)]
    print_row([fault.name, *seconds, megabytes(before), megabytes(after)])
    failures = before.mismatches + after.mismatches
    for problem in after.problems():
        # One fix can make room for another.
        if problem["code"] == fault.code:
            failures.append(f"after the fix: {problem['message']}")
        else:
            print(f"  then {problem['code']}: {problem['message']}")
    if after.rows is None:
        return [*failures, "the query fails after the fix"]
    difference = rows.difference(before.rows, after.rows) if before.rows else None
    return failures + ([difference] if difference else [])


def pasted(paste: list[str], query: str) -> list[str]:
    """The query with the first fix of a finding: a hint, an order of its joins, or settings."""
    if paste[0].startswith("SELECT /*+"):
        return [HINT.sub(paste[0].removesuffix(" ..."), query, count=1)]
    if outline := re.fullmatch(r"SELECT \.\.\. (FROM \S+ JOIN (\S+) ON .*) JOIN \.\.\.", paste[0]):
        moved = outline[2].rpartition(".")[2]
        rest = re.sub(rf" JOIN {moved} ON \w+ = \w+", "", query)
        return [re.sub(r"FROM \w+", outline[1], rest, count=1)]
    settings = [line.removesuffix(";") for line in paste if line.startswith("SET ")]
    return [*settings, query] if settings else []


def review_tpch(session: Any, folder: Path, dataset: Dataset) -> int:
    for table, path in dataset.tables().items():
        session.catalog.createTable(table, str(path), "parquet")
    flags = ["--catalog", str(catalog(dataset)), "--search", "global", "--engine", "spark"]
    problems, mismatches = 0, 0
    for query in dataset.queries():
        script = planner("sql", query.path, "--hosts", str(cluster.EXECUTORS), *flags)
        outcome = execute(session, folder, query.name, script.removesuffix(";\n").split(";\n"))
        print(query.name, outcome.review["verdict"], *outcome.mismatches, flush=True)
        problems += len(outcome.problems())
        mismatches += len(outcome.mismatches) + (outcome.rows is None)
    print(f"{problems} problems; {mismatches} failures or figures that differ from Spark's")
    return 1 if mismatches else 0


def execute(shared: Any, folder: Path, name: str, statements: Sequence[str]) -> Outcome:
    """Runs settings and then a query in a session of their own, and reviews the log so far."""
    *settings, query = statements
    session = shared.newSession()
    for statement in settings:
        session.sql(statement)
    session.sparkContext.setJobDescription(name)
    start, frame = time.monotonic(), session.sql(query)
    try:
        result = [tuple(row) for row in frame.collect()]
    except Exception:  # Spark raises its own errors and Py4J's. The log has the message.
        result = None
    seconds = time.monotonic() - start
    session.sparkContext.setJobDescription(None)
    session.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    documents = map(json.loads, planner("review", folder, "--format", "json").splitlines())
    without_joins = {"verdict": "no join", "findings": [], "nodes": []}
    review = next((it for it in documents if it["run"]["description"] == name), without_joins)
    if result is None:
        return Outcome(None, seconds, None, review, [])
    plan = ExecutedPlan(frame)
    moved = sum(transfer.size for transfer in plan.transfers(cluster.EXECUTORS))
    return Outcome(result, seconds, moved, review, mismatches(review, plan))


def mismatches(review: Any, plan: ExecutedPlan) -> list[str]:
    figures = [
        ("_join", "actual_rows", ("JoinExec", "CartesianProductExec"), "numOutputRows"),
        ("exchange", "actual_bytes", ("ExchangeExec",), "dataSize"),
        ("exchange", "actual_compressed_bytes", ("ShuffleExchangeExec",), "shuffleBytesWritten"),
    ]
    found = []
    for op, field, classes, metric in figures if review["nodes"] else []:
        ours = sorted(
            it[field] for it in review["nodes"] if it["op"].endswith(op) and it.get(field)
        )
        theirs = sorted(filter(None, plan.metric(classes, metric)))
        if ours != theirs:
            found.append(f"{field} is {ours}, but Spark's {metric} is {theirs}")
    return found


def tables(review: Any, top: int) -> set[str]:
    node = next(it for it in review["nodes"] if it["id"] == top)
    below = (tables(review, child) for child in node["inputs"])
    return {node["alias"]} if node["op"] == "scan" else set().union(*below)


def megabytes(outcome: Outcome) -> str:
    return "failed" if outcome.bytes_moved is None else f"{outcome.bytes_moved / 1e6:.2f}"


def print_row(cells: Sequence[str]) -> None:
    print(f"{cells[0]:17}", *(f"{cell:>10}" for cell in cells[1:]), flush=True)
