"""The benchmarks' tables as Parquet files and their queries as SQL files, made on first use."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from harness import HarnessError
from harness.paths import DATA
from harness.sources import SOURCES, STANDARD, TIME_COLUMNS

STORED_TABLES = "SELECT table_name FROM duckdb_tables() WHERE NOT temporary"


@dataclass(frozen=True)
class Query:
    """A query, named like `tpch/q03`."""

    name: str
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text()

    @property
    def number(self) -> int:
        return int(self.path.stem[1:])


@dataclass(frozen=True)
class Dataset:
    """One benchmark at one scale factor."""

    benchmark: str
    scale: float

    @property
    def name(self) -> str:
        return f"{self.benchmark}-sf{self.scale:g}"

    def folder(self) -> Path:
        """The folder with one Parquet file a table."""
        return _made_once(DATA / self.name, self._write_tables)

    def tables(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder().glob("*.parquet"))}

    def queries(self, numbers: list[int] | None = None) -> list[Query]:
        """The queries with these numbers, or all of them."""
        folder = _made_once(DATA / "queries" / self.benchmark, self._write_queries)
        paths = [folder / f"q{n:02}.sql" for n in numbers] if numbers else folder.glob("*.sql")
        queries = [Query(f"{self.benchmark}/{path.stem}", path) for path in paths]
        queries.sort(key=lambda query: query.number)
        for query in queries:
            if not query.path.exists():
                raise HarnessError(f"there is no query {query.name}")
        return queries

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB session in which each table is a view of its file."""
        connection = duckdb.connect(config={"temp_directory": str(DATA / "spill")})
        for table, path in self.tables().items():
            connection.read_parquet(str(path)).create_view(table)
        return connection

    def _write_tables(self, folder: Path) -> None:
        print(f"generating {self.name}", file=sys.stderr)
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            SOURCES[self.benchmark].create_tables(connection, self.scale)
            for (table,) in connection.execute(STORED_TABLES).fetchall():
                connection.table(table).write_parquet(str(folder / f"{table}.parquet"))

    def _write_queries(self, folder: Path) -> None:
        for number, text in enumerate(SOURCES[self.benchmark].queries(), 1):
            (folder / f"q{number:02}.sql").write_text(text)


@dataclass(frozen=True)
class Older(Dataset):
    """The dataset as it was earlier: of each table that grows with time, the older 80% of rows."""

    @property
    def name(self) -> str:
        return f"{super().name}-older"

    def _write_tables(self, folder: Path) -> None:
        today, pattern = Dataset(self.benchmark, self.scale), TIME_COLUMNS[self.benchmark]
        with today.connect() as connection:
            for table in today.tables():
                rows = connection.view(table)
                if times := [it for it in rows.columns if re.fullmatch(pattern, f"{table}.{it}")]:
                    last = f"SELECT quantile_disc({times[0]}, 0.8) FROM {table}"
                    rows = rows.filter(f"({times[0]} > ({last})) IS NOT TRUE")
                rows.write_parquet(str(folder / f"{table}.parquet"))


def _made_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills the folder under another name, so that an interrupted run leaves no half of it."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / folder.name
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that `chosen` reads."""
    parser.add_argument("--benchmark", choices=SOURCES, help="default: tpch and tpcds")
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")


def chosen(args: argparse.Namespace) -> list[Dataset]:
    names = [args.benchmark] if args.benchmark else list(STANDARD)
    return [Dataset(name, args.scale) for name in names]
