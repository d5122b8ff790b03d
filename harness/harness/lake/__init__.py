"""Small Delta and Iceberg tables, each with a history that a reader of bare files gets wrong."""

import struct
import zlib
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyroaring import BitMap


def sales(start: int, stop: int) -> Any:
    ids = range(start, stop)
    return pa.table(
        {
            "region": pa.array([["Den Haag/é", None][i % 2] for i in ids], pa.string()),
            "id": pa.array(ids, pa.int32()),
            "price": pa.array([Decimal(i % 2) - Decimal("0.25") for i in ids], pa.decimal128(9, 2)),
            "note": pa.array([None if i % 5 == 0 else f"n{i % 7}" for i in ids], pa.string()),
            "tags": [["ab", "cde"] for _ in ids],
            "at": [datetime(2024, 2, 29, 10 + i % 2) for i in ids],
            "day": [date(2024, 2, 28 + i % 2) for i in ids],
        }
    )


def deletion_vector(positions: Iterable[int]) -> bytes:
    bitmap: bytes = BitMap(positions).serialize()
    return struct.pack("<IQI", 1681511377, 1, 0) + bitmap


def framed(vector: bytes) -> bytes:
    return struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
