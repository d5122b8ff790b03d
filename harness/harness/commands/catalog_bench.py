"""Measure `planner catalog` beside DuckDB's SUMMARIZE: time, peak memory and error of the NDVs.

Each program runs as a process of its own on the same Parquet files, on all cores, in turns.
DuckDB's time is that of its statements alone, without the start of Python.
Fails if an NDV is off by more than 2%, a key is false, or the planner takes more than 500 MB.
"""

import argparse
import os
import statistics
import sys

from harness import planner
from harness.datasets import Dataset
from harness.processes import Run, measure
from harness.sources import STANDARD

MOST_NDV_ERROR = 0.02
MOST_MEGABYTES = 500

SUMMARIZE = """
import duckdb, json, sys, time
connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false")
start = time.perf_counter()
query = "SELECT column_name, approx_unique FROM (SUMMARIZE FROM read_parquet(?))"
ndvs = [dict(connection.execute(query, [path]).fetchall()) for path in sys.argv[1:]]
print(json.dumps({"seconds": time.perf_counter() - start, "ndvs": ndvs}))
"""

# Distinct values by table and column.
Counts = dict[str, dict[str, int]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--benchmark", choices=STANDARD, default="tpch", help="default: tpch")
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")
    parser.add_argument("--runs", type=int, default=5, help="runs of each program (default: 5)")


def run(args: argparse.Namespace) -> int:
    dataset = Dataset(args.benchmark, args.scale)
    tables = dataset.tables()
    ours, theirs = [], []
    for _ in range(args.runs):
        ours.append(measure([planner.binary(), "catalog", dataset.folder()]))
        theirs.append(measure([sys.executable, "-c", SUMMARIZE, *tables.values()]))

    catalog = ours[0].output["tables"]
    our_counts = {t["name"]: {c["name"]: c["ndv"] for c in t["columns"]} for t in catalog}
    their_counts = dict(zip(tables, theirs[0].output["ndvs"], strict=True))
    exact = exact_counts(dataset, their_counts)
    our_times = [each.seconds for each in ours]
    their_times = [each.output["seconds"] for each in theirs]

    print(f"{dataset.name}, {os.cpu_count()} cores, {args.runs} runs each\n")
    print("| | Median time (range) | Peak memory | Worst NDV error |\n|---|---|---|---|")
    report("`planner catalog`", our_times, ours, worst_error(our_counts, exact))
    report("DuckDB `SUMMARIZE`", their_times, theirs, worst_error(their_counts, exact))
    ratio = statistics.median(our_times) / statistics.median(their_times)
    keys = [(table["name"], key) for table in catalog for key in table.get("keys", [])]
    false_keys = [(table, key) for table, key in keys if not is_unique(dataset, table, key)]
    print(f"\ntime ratio {ratio:.2f}; {len(keys)} keys found, {len(false_keys)} false")

    is_accurate = worst_error(our_counts, exact)[0] <= MOST_NDV_ERROR and not false_keys
    return 0 if is_accurate and max(each.megabytes for each in ours) <= MOST_MEGABYTES else 1


def exact_counts(dataset: Dataset, columns: Counts) -> Counts:
    with dataset.connect() as connection:

        def count(table: str, column: str) -> int:
            query = f'SELECT count(DISTINCT "{column}") FROM "{table}"'
            return int(connection.execute(query).fetchall()[0][0])

        return {table: {name: count(table, name) for name in columns[table]} for table in columns}


def is_unique(dataset: Dataset, table: str, key: list[str]) -> bool:
    with dataset.connect() as connection:
        rows = connection.table(table).select(*key)
        return len(rows.distinct()) == len(rows)


def worst_error(estimated: Counts, exact: Counts) -> tuple[float, str]:
    """The largest relative error, and its column."""
    return max(
        (abs(estimated[table][column] - count) / max(count, 1), column)
        for table, counts in exact.items()
        for column, count in counts.items()
    )


def report(name: str, times: list[float], runs: list[Run], error: tuple[float, str]) -> None:
    seconds = f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
    megabytes = max(each.megabytes for each in runs)
    print(f"| {name} | {seconds} | {megabytes:.0f} MB | {error[0]:.2%} (`{error[1]}`) |")
