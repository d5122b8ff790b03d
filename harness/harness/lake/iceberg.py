"""Iceberg tables. `pyiceberg` has no call that adds delete files, so its writers are used."""

import json
import struct
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.types import LongType

from harness.lake import deletion_vector, framed, sales


def write(folder: Path) -> dict[str, Any]:
    """Writes the tables, and returns their rows as `pyiceberg` reads them."""
    catalog = SqlCatalog("lake", uri="sqlite:///:memory:")
    catalog.create_namespace("iceberg")
    tables = {}
    for make, properties in [
        (overwritten, {"write.avro.compression-codec": "zstd"}),
        (imported, {"format-version": "1"}),
        (positions, {"write.parquet.row-group-limit": "20"}),
        (equalities, {}),
    ]:
        name, path = f"iceberg.{make.__name__}", folder / make.__name__
        table = catalog.create_table(name, sales(0, 1).schema, path.as_uri(), properties=properties)
        tables[name] = make(table) or table.scan().to_arrow()
        for older in sorted(path.glob("metadata/*.metadata.json"))[1:-2]:
            older.unlink()
    return tables


def overwritten(table: Any) -> Any:
    """Partitioned in several ways, with a column that is renamed and one whose name is reused."""
    with table.update_spec() as spec:
        spec.add_identity("day").add_identity("region").add_identity("price").add_identity("at")
        spec.add_field("id", BucketTransform(2))
    table.append(sales(0, 1))
    table.overwrite(sales(100, 140))
    with table.update_schema() as schema:
        schema.rename_column("note", "remark").update_column("id", LongType())
    with table.update_schema() as schema:
        schema.add_column("note", LongType())
    with table.update_spec() as spec:
        spec.remove_field("at").add_field("at", DayTransform())
    table.append(sales(202, 203).rename_columns({"note": "remark"}).append_column("note", [[7]]))


def imported(table: Any) -> Any:
    """Its file has no field ids."""
    file = local(table.location()) / "imported.parquet"
    pq.write_table(sales(0, 30), file)
    table.add_files([file.as_uri()])
    with table.update_schema() as schema:
        schema.rename_column("note", "remark")


def positions(table: Any) -> Any:
    """One file has deletes by position, and another a deletion vector."""
    table.append(sales(0, 60))
    table.append(sales(100, 160))
    second, first = (task.file for task in table.scan().plan_files())
    deleted = [0, *range(19, 41), 59]
    rows = pa.table({"file_path": [first.file_path] * len(deleted), "pos": deleted})
    add_delete_file(table, rows, [2147483546, 2147483545], first.partition, content=1)

    blob = framed(deletion_vector([1, 2, 58]))
    about = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    properties = {"referenced-data-file": second.file_path, "cardinality": "3"}
    place = {"offset": 4, "length": len(blob), "properties": properties}
    footer = json.dumps({"blobs": [about | place]}).encode()
    file = local(table.location()) / "data/vector.puffin"
    file.write_bytes(
        b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
    )
    place = {"referenced_data_file": second.file_path, "content_offset": 4}
    place |= {"content_size_in_bytes": len(blob), "partition": second.partition}
    commit_deletes(table, file, content=1, file_format="PUFFIN", record_count=3, **place)


def equalities(table: Any) -> Any:
    """`pyiceberg` does not read these, so the rows are worked out here."""
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(sales(0, 20))
    even = next(it.file for it in table.scan("day = '2024-02-28'").plan_files())
    # 3 is in the other partition, 4 comes back later, and NULL equals NULL.
    keys = sales(0, 5).select(["id", "note"]).take([0, 3, 4])
    add_delete_file(table, keys, [2, 4], even.partition, content=2, equality_ids=[2, 4])
    table.append(sales(4, 5))
    return sales(1, 20)


def add_delete_file(table: Any, rows: Any, ids: list[int], partition: Any, **entry: Any) -> None:
    pairs = zip(rows.schema, ids, strict=True)
    schema = pa.schema(it.with_metadata({"PARQUET:field_id": str(i)}) for it, i in pairs)
    file = local(table.location()) / "data/deletes.parquet"
    pq.write_table(rows.cast(schema), file)
    entry |= {"file_format": "PARQUET", "record_count": len(rows), "partition": partition}
    commit_deletes(table, file, **entry)


def commit_deletes(table: Any, file: Path, content: int, file_format: str, **entry: Any) -> None:
    deletes = manifest.DataFile.from_args(
        _table_format_version=3,
        content=manifest.DataFileContent(content),
        file_format=manifest.FileFormat(file_format),
        file_path=file.as_uri(),
        file_size_in_bytes=file.stat().st_size,
        **entry,
    )
    deletes.spec_id = table.spec().spec_id
    output = table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}.avro")
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        writer = manifest.ManifestWriterV2(
            table.spec(), table.schema(), output, append.snapshot_id, "null"
        )
        with_partition = writer._with_partition
        writer._with_partition = lambda _: with_partition(3)
        writer.content = lambda: manifest.ManifestContent.DELETES
        append.new_manifest_writer = lambda spec: writer
        append.append_data_file(deletes)


def local(uri: str) -> Path:
    return Path(uri.removeprefix("file://"))
