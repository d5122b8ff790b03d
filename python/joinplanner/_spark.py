"""Asks a live PySpark session, by its public methods alone, so that Spark Connect works too."""

from __future__ import annotations

import contextlib
import io
import json
import re
from collections.abc import Iterable
from typing import Any

_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]
_NESTED = ("array", "map", "struct", "variant", "void")


def table_names(spark: Any, tables: str | Iterable[str] | None) -> list[str]:
    if tables is None:
        return [_quoted(row["tableName"]) for row in spark.sql("SHOW TABLES").collect()]
    return [tables] if isinstance(tables, str) else list(tables)


def describe(spark: Any, table: str) -> str:
    """What DESCRIBE EXTENDED says of a table and of each column that can have statistics."""
    lines = []
    for column in ["", *(f" {_quoted(name)}" for name, _ in _flat_columns(spark, table))]:
        command = f"DESCRIBE EXTENDED {table}{column}"
        lines += [
            f"{command};",
            *(json.dumps(row.asDict()) for row in spark.sql(command).collect()),
        ]
    return "\n".join(lines)


def size(spark: Any, table: str) -> int | None:
    """The bytes that Spark's optimizer takes a table to have. For "unknown" it says 8 EiB."""
    found = re.search(r"sizeInBytes=([\d.]+) (\w+)", _explain(spark.table(table), "cost"))
    if found is None or found[2] not in _UNITS:
        return None
    return round(float(found[1]) * 1024.0 ** _UNITS.index(found[2]))


def count(spark: Any, name: str, table: dict[str, Any]) -> None:
    """Counts a table's rows, distinct values and NULLs, and puts them in its catalog entry."""
    entries = {column["name"].lower(): column for column in table["columns"]}
    wanted = [(table, "rows", "count(*)")]
    for column, data_type in _flat_columns(spark, name):
        entry, value = entries.get(column.lower(), {}), _quoted(column)
        wanted.append((entry, "ndv", f"least(approx_count_distinct({value}), count({value}))"))
        wanted.append((entry, "nulls", f"count(*) - count({value})"))
        if data_type in ("string", "binary"):
            wanted.append((entry, "avg_size", f"avg(octet_length({value}))"))
    figures = spark.table(name).selectExpr(*(sql for _, _, sql in wanted)).first()
    for (entry, statistic, _), figure in zip(wanted, figures):
        entry[statistic] = figure


def is_dataframe(value: object) -> bool:
    return hasattr(value, "explain") and hasattr(value, "sparkSession")


def recorded_plan(dataframe: Any) -> str:
    """Its plan with measured sizes if it has run, or else with Spark's estimates."""
    formatted = _explain(dataframe, "formatted")
    return formatted if "isFinalPlan=true" in formatted else _explain(dataframe, "cost")


def _explain(dataframe: Any, mode: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        dataframe.explain(mode=mode)
    return printed.getvalue()


def _flat_columns(spark: Any, table: str) -> list[tuple[str, str]]:
    return [
        (name, kind) for name, kind in spark.table(table).dtypes if not kind.startswith(_NESTED)
    ]


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
