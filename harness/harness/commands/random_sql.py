"""Run the written SQL of random queries on DuckDB, and compare with the reference evaluator's rows.

The queries have every kind of join and operator, over a few rows with many NULLs and duplicates.
"""

import argparse
import json
import subprocess
from typing import Any

import duckdb

from harness import rows
from harness.planner import built


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=int, default=2000, help="seeds to try (default: 2000)")


def run(args: argparse.Namespace) -> int:
    generate = [str(built("planner-tests", "random-sql")), "duckdb", str(args.count)]
    cases = [json.loads(line) for line in subprocess.check_output(generate).splitlines()]
    failed = 0
    with duckdb.connect() as connection:
        for case in cases:
            if problem := fault(connection, case):
                print(f"seed {case['seed']}: {problem}\n{case['query']}\n")
                failed += 1
    print(f"{len(cases) - failed} of {len(cases)} random queries return the right rows")
    return 1 if failed or not cases else 0


def fault(connection: duckdb.DuckDBPyConnection, case: dict[str, Any]) -> str | None:
    try:
        for statement in case["tables"]:
            connection.execute(statement)
        found = connection.execute(case["query"]).fetchall()
    except duckdb.Error as error:
        return str(error)
    expected = [[number(text) for text in row.split(", ")] for row in case["rows"]]
    return rows.difference(expected, [[number(value) for value in row] for row in found])


def number(value: Any) -> str:
    """A value as text in which equal numbers of different types are equal."""
    return "NULL" if value in (None, "NULL") else f"{float(value) + 0.0:.6f}"
