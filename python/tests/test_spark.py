"""Against a live PySpark session."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import ROOT
from pyspark.sql import SparkSession

import joinplanner as jp

pytestmark = pytest.mark.filterwarnings("ignore::joinplanner.PlannerWarning")


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    for statement in [
        "CREATE DATABASE shop",
        "USE shop",
        """CREATE TABLE orders USING parquet CLUSTERED BY (customer) INTO 4 BUCKETS
           AS SELECT id, id % 50 AS customer FROM range(1000)""",
        "ANALYZE TABLE orders COMPUTE STATISTICS FOR ALL COLUMNS",
        """CREATE TABLE customers USING parquet AS
           SELECT id, if(id < 10, NULL, 'abc') AS `full name`, array(id) AS tags FROM range(50)""",
    ]:
        session.sql(statement)
    yield session
    session.stop()


def by_name(entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {entry["name"]: entry for entry in entries}


def test_a_catalog_has_what_spark_recorded(spark: Any) -> None:
    tables = by_name(jp.Catalog.from_spark(spark).to_dict()["tables"])
    orders, customers = tables["shop.orders"], tables["shop.customers"]
    assert (orders["rows"], orders["bucketing"]["buckets"]) == (1000, 4)
    assert by_name(orders["columns"])["customer"]["max"] == 49
    assert customers["bytes"] > 0
    assert "rows" not in customers
    assert list(by_name(customers["columns"])) == ["id", "full name", "tags"]


def test_a_scan_counts_what_spark_did_not_record(spark: Any) -> None:
    spark.table("customers").createOrReplaceTempView("everyone")
    catalog = jp.Catalog.from_spark(spark, "everyone", scan=True)
    spark.catalog.dropTempView("everyone")
    [table] = catalog.to_dict()["tables"]
    name = by_name(table["columns"])["full name"]
    assert (table["rows"], name["ndv"], name["nulls"], name["avg_size"]) == (50, 1, 10, 3)


def test_the_snippet_of_the_docs_prints_a_catalog(
    spark: Any, capsys: pytest.CaptureFixture[str]
) -> None:
    [snippet] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/catalogs.md").read_text(), re.S)
    exec(snippet, {"spark": spark})
    Path("pasted.txt").write_text(capsys.readouterr().out)
    pasted = by_name(jp.catalog("pasted.txt").to_dict()["tables"])
    assert list(pasted) == ["shop.orders", "shop.customers"]
    assert [pasted["shop.orders"]] == jp.Catalog.from_spark(spark, "orders").to_dict()["tables"]


def test_a_review_of_a_dataframe(spark: Any) -> None:
    orders, customers = spark.table("orders"), spark.table("customers")
    joined = orders.join(customers.hint("merge"), orders.customer == customers.id)

    def joins() -> list[str]:
        [review] = jp.review(joined)
        return [node["op"] for node in review.to_dict()["nodes"] if node["op"].endswith("join")]

    assert joins() == ["merge_join"]
    joined.collect()
    assert joins() == ["merge_join"]
    assert 50 in [node.get("actual_rows") for node in jp.review(joined)[0].to_dict()["nodes"]]
