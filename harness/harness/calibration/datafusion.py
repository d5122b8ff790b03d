"""DataFusion's weights: differences between the least CPU times of five runs of synthetic joins."""

import sys
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from datafusion import SessionConfig, SessionContext

ROWS = 1 << 21
SMALL = 1 << 16
# A core's share of a cluster's network, at 500 Mbit/s.
NANOSECONDS_PER_WIRE_BYTE = 16


def per_row(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time_ns()
        work()
        times.append(time.process_time_ns() - start)
    return min(times) / ROWS


def table(context: Any, name: str, rows: int, columns: int, keys: int, first: int = 0) -> Any:
    """Rows of 8-byte columns: so many sparse keys from `first` on, and others of five digits."""
    others = "".join(f", CAST(random() * 1e5 AS BIGINT) {name}{n}" for n in range(1, columns))
    key = f"{first} + value * 7919 % {keys} * 16 {name}0"
    batches = context.sql(f"SELECT {key}{others} FROM range({rows})").collect()
    context.register_record_batches(name, [batches])
    return batches


def weights() -> dict[str, float]:
    config = SessionConfig({"datafusion.optimizer.join_reordering": "false"})
    context = SessionContext(config.with_target_partitions(1))
    table(context, "one", 1, 1, 1, first=1)
    table(context, "narrow", ROWS, 1, ROWS)
    table(context, "wide", ROWS, 9, ROWS)
    table(context, "small", SMALL, 2, SMALL)
    table(context, "missing", ROWS, 4, SMALL, first=1)
    matching = table(context, "matching", ROWS, 4, SMALL)
    table(context, "few", 256, 2, 1, first=1)
    table(context, "more", ROWS // 256, 2, 1)

    def join(build: str, probe: str, test: str = "=") -> float:
        sql = f"EXPLAIN ANALYZE SELECT * FROM {build} JOIN {probe} ON {build}0 {test} {probe}0"
        return per_row(lambda: context.sql(sql).collect())

    def send() -> int:
        wire, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(wire, matching[0].schema, options=options) as writer:
            for batch in matching:
                writer.write_batch(batch)
        sent = wire.getvalue()
        pa.ipc.open_stream(sent).read_all()
        return int(sent.size)

    sent_byte = (per_row(send) + NANOSECONDS_PER_WIRE_BYTE * send() / ROWS) / 32
    narrow, missing = join("narrow", "one"), join("small", "missing")
    build_byte = (join("wide", "one") - narrow) / 64
    output_row, pair = join("small", "matching") - missing, join("few", "more", "<")
    context.sql("SET datafusion.execution.target_partitions = 2")
    context.sql("SET datafusion.optimizer.hash_join_single_partition_threshold = 0")
    repartitioned_byte = (join("small", "missing") - missing) / 32
    print(f"a byte that is repartitioned among threads: {repartitioned_byte:.2g}", file=sys.stderr)
    return {
        "shuffled_byte": sent_byte + repartitioned_byte,
        "broadcast_byte": sent_byte,
        "build_byte": build_byte,
        "build_row": narrow - 8 * build_byte,
        "probe_row": missing,
        "output_row": output_row,
        "nested_loop_pair": pair,
    }
