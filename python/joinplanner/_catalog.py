"""Tables and their statistics."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _inputs, _native, _spark
from ._inputs import Input, StrPath
from ._messages import warn


class Catalog:
    """Tables and their statistics. Load one once, and give it to any number of calls."""

    def __init__(self, source: Input) -> None:
        """Reads a catalog's JSON, given as a dict, a text or a path."""
        self._native, found = _native.Catalog.read(_inputs.one(source, "<catalog>"))
        warn(found)

    @classmethod
    def load(cls, path: StrPath) -> Catalog:
        """Reads a file that `save` or `planner catalog` wrote."""
        return cls(Path(path))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Catalog:
        """The reverse of `to_dict`."""
        return cls(document)

    @classmethod
    def from_spark(
        cls, spark: Any, tables: str | Iterable[str] | None = None, *, scan: bool = False
    ) -> Catalog:
        """The tables and views of a live PySpark session; by default those of its database.

        It takes what Spark has recorded, and reads no data. With `scan`, one query for each table
        counts its rows, distinct values and NULLs afresh. Nothing is written to the metastore.
        """
        names = _spark.table_names(spark, tables)
        return cls({"tables": [_spark_table(spark, name, scan) for name in names]})

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return self._native.tables()

    def to_json(self) -> str:
        """The text of its file."""
        return self._native.json()

    def to_dict(self) -> dict[str, Any]:
        """Its file, parsed."""
        return dict(json.loads(self.to_json()))

    def save(self, path: StrPath) -> None:
        """Writes its file, which `--catalog` also takes."""
        Path(_inputs.path(path)).write_text(self.to_json(), encoding="utf-8")

    def __reduce__(self) -> tuple[type[Catalog], tuple[str]]:
        return Catalog, (self.to_json(),)

    def __repr__(self) -> str:
        return f"<Catalog of {', '.join(self.tables) or 'no tables'}>"


def catalog(
    *paths: StrPath | Iterable[StrPath],
    values: bool = True,
    metadata_only: bool = False,
    threads: int | None = None,
) -> Catalog:
    """Makes a catalog as `planner catalog` does: from tables' folders, listings and catalogs.

    Without `values`, no samples, histograms or strings of the data are copied into it. With
    `metadata_only`, only logs and footers are read.
    """
    groups = ([item] if isinstance(item, (str, os.PathLike)) else item for item in paths)
    files = [_inputs.path(path) for group in groups for path in group]
    made = Catalog.__new__(Catalog)
    made._native, found = _native.Catalog.gather(files, not values, metadata_only, threads)
    warn(found)
    return made


def _spark_table(spark: Any, name: str, scan: bool) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        described = Path(folder, "described.txt")
        described.write_text(_spark.describe(spark, name), encoding="utf-8")
        # Its warnings are about missing statistics, which a plan reports if they matter.
        read, _ = _native.Catalog.gather([str(described)], False, False, None)
    table: dict[str, Any] = json.loads(read.json())["tables"][0]
    if "bytes" not in table:
        table["bytes"] = _spark.size(spark, name)
    if scan:
        _spark.count(spark, name, table)
    return table
