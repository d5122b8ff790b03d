"""Check on DuckDB that the SQL from `planner sql` returns what each query does.

The rows, the columns' names and the order of the rows must all agree. Rows that tie under ORDER BY
may come in any order.
"""

import argparse
import json
import re
from typing import Any

import duckdb

from harness import HarnessError, datasets, rows
from harness.planner import catalog, planner


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all")
    datasets.add_arguments(parser)
    parser.add_argument(
        "--search", choices=["greedy", "global"], action="append", help="default: both"
    )


def run(args: argparse.Namespace) -> int:
    checked = failed = empty = 0
    for dataset in datasets.chosen(args):
        with dataset.connect() as connection:
            for query in dataset.queries(args.queries):
                original = Result(connection, query.text)
                for search in args.search or ["greedy", "global"]:
                    flags = ["--catalog", str(catalog(dataset)), "--search", search]
                    try:
                        sql = planner("sql", query.path, "--dialect", "duckdb", *flags)
                        fault = original.difference(Result(connection, sql))
                    except (HarnessError, duckdb.Error) as error:
                        fault = str(error)
                    verdict = f"FAILED: {fault}" if fault else f"same {len(original.rows)} rows"
                    print(f"{query.name} {search}: {verdict}", flush=True)
                    checked += 1
                    failed += fault is not None
                    empty += not original.rows
    print(f"{checked - failed} of {checked} agree; {empty} of the {checked} return no rows")
    return 1 if failed else 0


class Result:
    """What a query returns."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, sql: str) -> None:
        self._connection = connection
        self._sql = sql
        self.rows = connection.execute(sql).fetchall()
        self.names = [column[0].lower() for column in connection.description or []]

    def difference(self, other: "Result") -> str | None:
        """How `other` differs from this result, which is the original's."""
        if len(self.names) != len(other.names):
            return f"{len(other.names)} columns in place of {len(self.names)}"
        for wanted, found in zip(self.names, other.names, strict=True):
            # DuckDB names an expression without an alias after its text.
            if wanted != found and re.fullmatch(r"[\w >-]+", wanted):
                return f"column {found} in place of {wanted}"
        if difference := rows.difference(self.rows, other.rows):
            return difference
        keys = self._sort_columns()
        ours, theirs = ([[row[key] for key in keys] for row in r.rows] for r in (other, self))
        return None if rows.in_same_order(theirs, ours) else "the rows are in another order"

    def _sort_columns(self) -> list[int]:
        """The positions of the leading ORDER BY keys, as far as the result has them."""
        [(text,)] = self._connection.execute("SELECT json_serialize_sql(?)", [self._sql]).fetchall()
        select = json.loads(text)["statements"][0]["node"]
        positions = []
        for key in (key for part in select["modifiers"] for key in part.get("orders", [])):
            position = self._position(key["expression"])
            if position is None:
                break
            positions.append(position)
        return positions

    def _position(self, key: dict[str, Any]) -> int | None:
        if key["class"] == "CONSTANT":
            return int(key["value"]["value"]) - 1
        name = key["column_names"][-1].lower() if key["class"] == "COLUMN_REF" else None
        return self.names.index(name) if name and self.names.count(name) == 1 else None
