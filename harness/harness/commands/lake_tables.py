"""Write the Delta and Iceberg tables of the tests, with what their own readers find in them."""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa

from harness.lake import delta, iceberg
from harness.paths import REPOSITORY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = REPOSITORY / "planner-io/tests/lake.tar.gz"
    parser.add_argument("--out", type=Path, default=default, help="the archive to write")


def run(args: argparse.Namespace) -> int:
    # Iceberg records absolute paths, so the tests get tables that were copied from elsewhere.
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "lake")
        tables = delta.write(root / "delta.db") | iceberg.write(root / "iceberg.db")
        facts = {name: describe(table) for name, table in tables.items()}
        lines = [f"{json.dumps(name)}: {json.dumps(it)}" for name, it in facts.items()]
        (root / "_expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        # Unpacked, their paths are too long for a checkout on Windows.
        with tarfile.open(args.out, "w:gz") as archive:
            archive.add(root, ".")
    return 0


def describe(table: Any) -> dict[str, Any]:
    """The rows, and for each column its name and, unless nested, NULLs, values, min and max."""
    columns = []
    for field in table.schema:
        if pa.types.is_nested(field.type):
            columns.append(field.name)
            continue
        values = [value for value in table[field.name].to_pylist() if value is not None]
        figures = [len(table) - len(values), len(set(values)), min(values), max(values)]
        columns.append(" ".join(map(str, [field.name, *figures])))
    return {"rows": len(table), "columns": columns}
