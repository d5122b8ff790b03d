"""A small marketplace with skewed data, to check that nothing is fitted to TPC-H and TPC-DS."""

import argparse
import sys
from pathlib import Path

import duckdb

from harness import datasets
from harness.paths import REPOSITORY

SOURCES = REPOSITORY / "harness" / "skewed"


class Skewed(datasets.Dataset):
    """The tables and queries of harness/skewed."""

    def _write_tables(self, folder: Path) -> None:
        print(f"generating {self.name}", file=sys.stderr)
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"SET VARIABLE scale = {self.scale}")
            connection.execute((SOURCES / "tables.sql").read_text())
            for (table,) in connection.execute("SHOW TABLES").fetchall():
                connection.table(table).write_parquet(str(folder / f"{table}.parquet"))

    def _write_queries(self, folder: Path) -> None:
        for number, text in enumerate((SOURCES / "queries.sql").read_text().split("\n\n"), 1):
            (folder / f"q{number:02}.sql").write_text(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that `chosen` reads."""
    datasets.add_arguments(parser)
    parser.add_argument("--skewed", action="store_true", help="use the data of harness/skewed")


def chosen(args: argparse.Namespace) -> list[datasets.Dataset]:
    return [Skewed("skewed", args.scale)] if args.skewed else datasets.chosen(args)
