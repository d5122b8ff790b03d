"""Spark, DuckDB and DataFusion in this process, behind one interface, for queries on a few rows."""

import contextlib
import importlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.paths import DATA

NAMES = ["duckdb", "spark", "datafusion"]
# DataFusion raises nothing more specific.
ERRORS = Exception


@dataclass(frozen=True)
class Result:
    names: list[str]
    types: list[str]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class Engine:
    session: Any
    run: Callable[[str], Result]
    # Makes a table of a Parquet file.
    load: Callable[[str, Path], object]
    # The queries by which it documents its functions.
    examples: Callable[[], list[str]]

    def script(self, sql: str) -> Result:
        """The result of the last of some statements. One ends at a `;` before a space or a line."""
        *before, last = re.split(r";\s+(?=\w)(?=(?:[^']*'[^']*')*[^']*$)", sql.strip())
        for statement in before:
            self.run(statement)
        return self.run(last)


@contextlib.contextmanager
def start(name: str) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory(dir=DATA, ignore_cleanup_errors=True) as scratch:
        engine = {"duckdb": duckdb, "spark": spark, "datafusion": datafusion}[name](scratch)
        try:
            yield engine
        finally:
            if name == "spark":
                engine.session.stop()


def duckdb(scratch: str) -> Engine:
    settings = {"threads": 1, "temp_directory": scratch, "autoinstall_known_extensions": False}
    session = importlib.import_module("duckdb").connect(config=settings)

    def run(sql: str) -> Result:
        rows = session.execute(sql).fetchall()
        columns = session.description or []
        return Result([c[0] for c in columns], [str(c[1]) for c in columns], rows)

    def load(name: str, file: Path) -> None:
        session.read_parquet(str(file)).create(name)

    def examples() -> list[str]:
        found = run("SELECT DISTINCT unnest(examples) FROM duckdb_functions() ORDER BY 1").rows
        # `A` and `B` stand for any column.
        calls = (re.sub(r"\b[AB]\b", "c.v", call) for (call,) in found)
        return [f"SELECT {call} AS x FROM c JOIN n USING (id) WHERE id = 3" for call in calls]

    return Engine(session, run, load, examples)


def spark(scratch: str) -> Engine:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": scratch,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.inferTimestampNTZ.enabled": "false",
        # On a few rows, compiling and scheduling are all the work there is.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
    builder = importlib.import_module("pyspark.sql").SparkSession.builder
    session = builder.config(map=settings).getOrCreate()

    def run(sql: str) -> Result:
        frame = session.sql(sql)
        types = [field.dataType.simpleString() for field in frame.schema]
        return Result(frame.columns, types, [tuple(row) for row in frame.collect()])

    def load(name: str, file: Path) -> None:
        session.read.parquet(str(file)).createOrReplaceTempView(name)

    def examples() -> list[str]:
        texts = (
            run(f"DESCRIBE FUNCTION EXTENDED `{name}`").rows[-1][0]
            for (name,) in run("SHOW SYSTEM FUNCTIONS").rows
        )
        return [found[1] for text in texts if (found := re.search(r"> (SELECT .*);", text))]

    return Engine(session, run, load, examples)


def datafusion(_scratch: str) -> Engine:
    module = importlib.import_module("datafusion")
    settings = module.SessionConfig().with_information_schema(True).with_target_partitions(1)
    session = module.SessionContext(settings)

    def run(sql: str) -> Result:
        table = session.sql(sql).to_arrow_table()
        rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
        # Without rows, it reports the types that the columns had before coercion.
        types = [str(field.type) for field in table.schema if rows]
        return Result(table.column_names, types, rows)

    def examples() -> list[str]:
        names = "SELECT DISTINCT routine_name FROM information_schema.routines ORDER BY 1"
        lists = ["c.v", "c.s", "c.ts", "n.xs", "c.s, c.s", "c.s, 2", "c.f, c.v", "n.xs, 1"]
        calls = (f"{name}({arguments})" for (name,) in run(names).rows for arguments in lists)
        return [f"SELECT {call} AS x FROM c JOIN n USING (id) WHERE c.id = 3" for call in calls]

    return Engine(session, run, session.register_parquet, examples)
