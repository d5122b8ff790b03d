"""Delta tables. What `deltalake` reads but cannot write is added as the protocol describes it."""

import base64
import json
import string
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake

from harness.lake import deletion_vector, framed, sales

Action = dict[str, Any]


def write(folder: Path) -> dict[str, Any]:
    """Writes the tables, and returns their rows as `deltalake` reads them."""
    tables = {}
    for make in [overwritten, renamed, vectors, sidecars]:
        path = folder / make.__name__
        make(path)
        query = QueryBuilder().register("t", DeltaTable(path))
        tables[f"delta.{path.name}"] = pa.table(query.execute("select * from t").read_all())
    # `deltalake` casts old files to a wider type, but refuses a table that declares it.
    commit(folder / "renamed", [protocol("columnMapping", "typeWidening")])
    return tables


def overwritten(path: Path) -> None:
    """Its first commits are gone, and its checkpoint has two parts."""
    for start in [0, 100]:
        rows = sales(start, start + 40)
        write_deltalake(path, rows, mode="overwrite", partition_by=["day", "region", "at"])
    first = checkpoint(path)
    actions = pq.read_table(first)
    for part, rows in enumerate([actions[:3], actions[3:]], 1):
        pq.write_table(rows, first.with_suffix(f".{part:010}.{2:010}.parquet"))
    first.unlink()
    write_deltalake(path, sales(200, 210), mode="append")
    DeltaTable(path).delete("id = 104")


def renamed(path: Path) -> None:
    """Two columns swap names, and one gets a wider type."""
    mapping = {"delta.columnMapping.mode": "name"}
    rows = sales(0, 30).drop_columns("at")
    write_deltalake(path, rows, partition_by=["region"], configuration=mapping)
    metadata = find(path, "metaData")
    schema = json.loads(metadata["schemaString"])
    fields = {field["name"]: field for field in schema["fields"]}
    fields["region"]["name"], fields["note"]["name"] = "note", "region"
    fields["id"]["type"] = "decimal(12,2)"
    change = {"fromType": "integer", "toType": "decimal(12,2)"}
    fields["id"]["metadata"]["delta.typeChanges"] = [change]
    metadata |= {"schemaString": json.dumps(schema), "partitionColumns": ["note"]}
    commit(path, [{"metaData": metadata}])


def vectors(path: Path) -> None:
    """One file has a vector in the log. Another's is in a file, and replaced by a larger one."""
    adds = []
    for start in [0, 100]:
        groups = WriterProperties(max_row_group_size=20)
        rows = sales(start, start + 60).select(["id", "note"])
        write_deltalake(path, rows, mode="append", writer_properties=groups)
        adds.append(find(path, "add"))
    name = uuid.uuid4()
    few, many = [3], [0, 3, *range(19, 41), 59]
    stored = [framed(deletion_vector(positions)) for positions in [few, many]]
    (path / "xy").mkdir()
    (path / f"xy/deletion_vector_{name}.bin").write_bytes(b"\x01" + b"".join(stored))

    def marked(add: Action, positions: list[int], **place: Any) -> Action:
        sizes = {"sizeInBytes": len(deletion_vector(positions)), "cardinality": len(positions)}
        return add | {"deletionVector": place | sizes}

    def replace(old: Action, new: Action) -> list[Action]:
        return [{"add": new}, {"remove": old | {"deletionTimestamp": 1}}]

    in_file = {"storageType": "u", "pathOrInlineDv": "xy" + z85(name.bytes)}
    inline = marked(adds[0], [5], storageType="i", pathOrInlineDv=z85(deletion_vector([5])))
    first = marked(adds[1], few, **in_file, offset=1)
    commit(path, [protocol("deletionVectors"), *replace(adds[0], inline), *replace(adds[1], first)])
    checkpoint(path)
    commit(path, replace(first, marked(adds[1], many, **in_file, offset=1 + len(stored[0]))))


def sidecars(path: Path) -> None:
    """A checkpoint of the second kind, which lists its files in another file."""
    write_deltalake(path, sales(0, 10).select(["id"]))
    metadata = find(path, "metaData")
    commit(path, [protocol("v2Checkpoint")])
    classic = checkpoint(path)
    sidecar = path / "_delta_log/_sidecars/files.parquet"
    sidecar.parent.mkdir(exist_ok=True)
    pq.write_table(pq.read_table(classic, columns=["add", "remove"]), sidecar)
    classic.unlink()
    place = {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}
    actions = [{"checkpointMetadata": {"version": 1}}, protocol("v2Checkpoint")]
    actions += [{"metaData": metadata}, {"sidecar": place}]
    save(classic.with_suffix(f".{uuid.uuid4()}.json"), actions)


def checkpoint(path: Path) -> Path:
    """Makes one, and removes the commits before it."""
    DeltaTable(path).create_checkpoint()
    *older, last = commits(path)
    for file in [*older, last.with_name("_last_checkpoint")]:
        file.unlink()
    return last.with_suffix(".checkpoint.parquet")


def commits(path: Path) -> list[Path]:
    return sorted(path.glob("_delta_log/*[0-9].json"))


def find(path: Path, kind: str) -> Action:
    actions = map(json.loads, commits(path)[-1].read_text().splitlines())
    return next(dict(action[kind]) for action in actions if kind in action)


def commit(path: Path, actions: list[Action]) -> None:
    last = commits(path)[-1]
    save(last.with_stem(f"{int(last.stem) + 1:020}"), actions)


def save(file: Path, actions: list[Action]) -> None:
    file.write_text("".join(json.dumps(action) + "\n" for action in actions))


def protocol(*features: str) -> Action:
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def z85(data: bytes) -> str:
    """Base 85 with another alphabet."""
    ours = string.digits + string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#"
    theirs = string.digits + string.ascii_uppercase + string.ascii_lowercase
    theirs += "!#$%&()*+-;<=>?@^_`{|}~"
    return base64.b85encode(data, pad=True).decode().translate(str.maketrans(theirs, ours))
