"""A Spark cluster of real executors on loopback."""

import contextlib
import gc
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from harness import HarnessError
from harness.datasets import Dataset
from harness.join_tree import Tree
from harness.paths import DATA
from harness.spark.executed import ExecutedPlan, Transfer

EXECUTORS = 2
EXECUTOR_MB = 1500
START_SECONDS = 300
# On two cores, Spark's 200 partitions would only slow the plans that shuffle.
PARTITIONS = 4 * EXECUTORS

TIMED = {"spark.sql.shuffle.partitions": str(PARTITIONS)}
COST_BASED = ["SET spark.sql.cbo.enabled=true", "SET spark.sql.cbo.joinReorder.enabled=true"]


@dataclass(frozen=True)
class Run:
    """What one query returned, and what it cost."""

    rows: list[tuple[object, ...]]
    seconds: float
    transfers: list[Transfer]
    tree: Tree

    @property
    def bytes_moved(self) -> int:
        return sum(transfer.size for transfer in self.transfers)


class Cluster:
    """Has a dataset's tables twice: as files alone, and with statistics for Spark's optimizer."""

    def __init__(self, session: Any, dataset: Dataset, buckets: Mapping[str, str]) -> None:
        """`buckets` has the column of each table that is to be stored in buckets."""
        self._session = session
        self._dataset = dataset
        self._buckets = buckets

    def run(self, statements: Sequence[str], cost_based: bool = False) -> Run:
        """Runs `SET` statements and then a query, in a session of their own."""
        frame, rows, seconds = self._collect(statements, cost_based)
        plan = ExecutedPlan(frame)
        return Run([tuple(row) for row in rows], seconds, plan.transfers(EXECUTORS), plan.tree())

    def seconds(self, statements: Sequence[str], cost_based: bool) -> float:
        """The time of `run`, without reading the executed plan."""
        return self._collect(statements, cost_based)[-1]

    def _collect(self, statements: Sequence[str], cost_based: bool) -> tuple[Any, list[Any], float]:
        *settings, query = [*(COST_BASED if cost_based else []), *statements]
        session = self.session(settings, analyzed=cost_based)
        drop_broadcasts(session)
        start = time.monotonic()
        frame = session.sql(query)
        return frame, frame.collect(), time.monotonic() - start

    def session(self, settings: Sequence[str], analyzed: bool = False) -> Any:
        """A new session on the tables, after these `SET` statements."""
        session = self._session.newSession()
        for statement in [f"USE {self._database(analyzed)}", *settings]:
            session.sql(statement)
        return session

    def _database(self, analyzed: bool) -> str:
        name = "analyzed" if analyzed else "plain"
        if not self._session.catalog.databaseExists(name):
            self._session.sql(f"CREATE DATABASE {name}")
            for table, path in self._dataset.tables().items():
                if key := self._buckets.get(table):
                    files = self._session.read.parquet(str(path)).repartition(PARTITIONS, key)
                    files.write.bucketBy(PARTITIONS, key).saveAsTable(f"{name}.{table}")
                else:
                    self._session.catalog.createTable(f"{name}.{table}", str(path), "parquet")
                if analyzed:
                    self._session.sql(
                        f"ANALYZE TABLE {name}.{table} COMPUTE STATISTICS FOR ALL COLUMNS"
                    )
                # The first query should not pay for warming up the executors.
                self._session.table(f"{name}.{table}").repartition(EXECUTORS).count()
        return name


def for_spark(sql: str) -> str:
    """The standard texts quote some aliases as Spark quotes strings."""
    return re.sub(r'"([^"\n]*)"', r"`\1`", sql).strip().removesuffix(";")


def drop_broadcasts(session: Any) -> None:
    """Executors keep an earlier query's broadcasts until the driver has collected its garbage."""
    gc.collect()
    session.sparkContext._jvm.System.gc()


@contextlib.contextmanager
def start(dataset: Dataset, buckets: Mapping[str, str] | None = None) -> Iterator[Cluster]:
    with session(TIMED) as started:
        yield Cluster(started, dataset, buckets or {})


@contextlib.contextmanager
def session(more_settings: dict[str, str]) -> Iterator[Any]:
    if "JAVA_HOME" not in os.environ and not shutil.which("java"):
        raise HarnessError("Spark needs Java 17 or later: install it, or set JAVA_HOME")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with tempfile.TemporaryDirectory(dir=DATA, ignore_cleanup_errors=True) as scratch:
        settings = {
            "spark.master": f"local-cluster[{EXECUTORS},1,{EXECUTOR_MB}]",
            "spark.executor.memory": f"{EXECUTOR_MB}m",
            "spark.driver.memory": "2g",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.sql.warehouse.dir": str(Path(scratch) / "warehouse"),
            # Spark sizes its scans by the cores that it has, so all must be there from the start.
            "spark.cores.max": str(EXECUTORS),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{START_SECONDS}s",
        }
        started = SparkSession.builder.config(map=settings | more_settings).getOrCreate()
        try:
            yield started
        finally:
            started.stop()
