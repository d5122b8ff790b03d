"""Time the planning of the 99 TPC-DS queries beside DuckDB's EXPLAIN, on one core.

Ours is the whole process, from its start and the catalog's loading to the last line of JSON.
DuckDB's is its EXPLAIN (FORMAT JSON) statements alone, over tables that it has loaded already.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from harness import planner
from harness.datasets import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")
    parser.add_argument("--runs", type=int, default=15, help="runs of each (default: 15)")


def run(args: argparse.Namespace) -> int:
    dataset = Dataset("tpcds", args.scale)
    queries = dataset.queries()
    texts = [query.text for query in queries]
    paths = [query.path for query in queries]
    command: list[str | Path] = [planner.binary(), "plan", *paths, "--format", "json"]
    command += ["--catalog", planner.catalog(dataset), "--hosts", "10"]
    connection = duckdb.connect(config={"threads": 1})
    for table, path in dataset.tables().items():
        connection.read_parquet(str(path)).create(table)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    def explain() -> None:
        for text in texts:
            connection.execute(f"EXPLAIN (FORMAT JSON) {text}").fetchall()

    def plan(search: str) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run([*command, "--search", search], stdout=quiet, stderr=quiet, check=True)

    contenders: dict[str, Callable[[], None]] = {
        "DuckDB `EXPLAIN`": explain,
        "`planner plan`": lambda: plan("greedy"),
        "`planner plan --search global`": lambda: plan("global"),
    }
    rounds = [[milliseconds(work) for work in contenders.values()] for _ in range(args.runs + 1)]
    # The first round only warms the caches.
    times = list(zip(*rounds[1:], strict=True))
    print(f"{len(queries)} queries, one core, {args.runs} runs each\n")
    print("| | Median time (range) | Faster than DuckDB |\n|---|---|---|")
    for name, own in zip(contenders, times, strict=True):
        median = statistics.median(own)
        ratio = statistics.median(times[0]) / median
        print(f"| {name} | {median:.0f} ms ({min(own):.0f} to {max(own):.0f}) | {ratio:.1f}x |")
    return 0


def milliseconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)
