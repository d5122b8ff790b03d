"""Measure `planner review` on a large event log beside `zstd -d`: time and peak memory.

The log is a real one, grown in the two ways in which logs get large: each task many times, as with
more data; and each query many times, as in a cluster that runs for days. Needs the `zstd` command.
Fails if the review takes more than 300 MB, or does not find every query.
"""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import HarnessError, planner
from harness.paths import DATA
from harness.processes import measure

MOST_MEGABYTES = 300
# Each copy raises its numbers by this much, so that no two copies share one.
STEP = 10_000
TASK_NUMBERS = ["Task ID", "Index", "Partition ID"]
QUERY_NUMBERS = ["executionId", "rootExecutionId", "spark.sql.execution.id", "Job ID", "Stage ID"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, help="a log in one zstd file, as `spark-faults` leaves")
    parser.add_argument("--gigabytes", type=float, default=2, help="unpacked (default: 2)")


def run(args: argparse.Namespace) -> int:
    unpacked = subprocess.run(["zstd", "-dc", args.log], capture_output=True, check=False)
    if unpacked.returncode != 0:
        raise HarnessError(unpacked.stderr.decode())
    log, size = unpacked.stdout.decode(), args.gigabytes * 1e9
    own_queries = reviewed_queries(args.log)
    task_bytes = sum(len(line) for line in log.splitlines() if is_task(line))
    task_copies, query_copies = round(size / task_bytes), round(size / len(log))
    shapes = {
        "many tasks": (more_tasks(log, task_copies), own_queries),
        "many queries": (copies(log, QUERY_NUMBERS, query_copies), own_queries * query_copies),
    }
    print("| Log | GB | Queries | `zstd -d` | `planner review` | Ratio | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    passed = True
    for name, (pieces, queries) in shapes.items():
        with tempfile.TemporaryDirectory(dir=DATA) as scratch:
            path = Path(scratch) / "events.zstd"
            written = pack(pieces, path)
            theirs = measure(["zstd", "-dqf", path, "-o", "/dev/null"])
            ours = measure([planner.binary(), "review", path])
            found = reviewed_queries(path)
        cells = [name, f"{written / 1e9:.1f}", f"{found:,}"]
        cells += [f"{theirs.seconds:.1f} s", f"{ours.seconds:.1f} s"]
        cells += [f"{ours.seconds / theirs.seconds:.1f}", f"{ours.megabytes:.0f} MB"]
        print("|", " | ".join(cells), "|", flush=True)
        passed &= found == queries and ours.megabytes <= MOST_MEGABYTES
    return 0 if passed else 1


def reviewed_queries(path: Path) -> int:
    return planner.planner("review", path, "--format", "json").count("\n")


def is_task(line: str) -> bool:
    return line.startswith('{"Event":"SparkListenerTask')


def more_tasks(log: str, count: int) -> Iterator[str]:
    for line in log.splitlines(keepends=True):
        yield from copies(line, TASK_NUMBERS, count if is_task(line) else 1)


def copies(text: str, fields: list[str], count: int) -> Iterator[str]:
    """The text so many times, each time with new numbers in these fields."""
    pieces = re.split(rf'("(?:{"|".join(fields)})":"?)(\d+)', text)
    numbers = [int(number) for number in pieces[2::3]]
    for copy in range(count):
        pieces[2::3] = [str(number + copy * STEP) for number in numbers]
        yield "".join(pieces)


def pack(pieces: Iterator[str], path: Path) -> int:
    """Compresses at Spark's level, and returns the bytes before that."""
    with subprocess.Popen(["zstd", "-1qo", path], stdin=subprocess.PIPE) as zstd:
        return sum(zstd.stdin.write(piece.encode()) for piece in pieces) if zstd.stdin else 0
