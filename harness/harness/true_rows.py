"""Plans, with the rows that each of their nodes really returns on DuckDB."""

import functools
import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import duckdb

from harness import forum
from harness.datasets import Dataset, Older, Query
from harness.paths import DATA
from harness.planner import catalog, planner

Node: TypeAlias = dict[str, Any]

HOSTS = 10

# What each level of statistics leaves out of the catalog. "stale" is made from older data.
SAMPLES = ["sample", "hot_rows", "row_samples", "packed"]
VALUES = [*SAMPLES, "histogram", "most_common", "keys"]
STATISTICS = {
    "all": [],
    "stale": [],
    "no-samples": SAMPLES,
    "ranges": VALUES,
    "ndv": [*VALUES, "min", "max", "nulls"],
    "rows": [*VALUES, "min", "max", "nulls", "ndv"],
}


class Counter:
    """Plans a dataset's queries with every table on all hosts, and counts rows, each count once."""

    def __init__(self, dataset: Dataset, catalog: Path, known: sqlite3.Connection) -> None:
        self._dataset = dataset
        self._flags = ["--catalog", str(catalog), "--hosts", str(HOSTS)]
        self._known = known
        self._connection = dataset.connect()
        self._connection.execute("SET enable_progress_bar = false")

    def plans(self, queries: list[Query], *flags: str) -> list["Plan"]:
        flags = (*self._flags, *flags)
        lines = planner("plan", *(query.path for query in queries), "--format", "json", *flags)
        documents = map(json.loads, lines.splitlines())
        return [Plan(self, *pair, flags) for pair in zip(queries, documents, strict=True)]

    def count(self, plan: "Plan", node: Node) -> int:
        sql = None
        identity: Any = [self._dataset.name, plan.query.text, plan.outline(node)]
        if self._dataset.benchmark == "forum":
            sql = forum.joins()[plan.query.number - 1].counting(plan.aliases(node))
            identity = [self._dataset.name, sql]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        found = self._known.execute("SELECT rows FROM counts WHERE key = ?", [key]).fetchone()
        if found is None:
            sql = sql or f"SELECT count(*) FROM ({plan.sql[node['id']]})"
            [found] = self._connection.execute(sql).fetchall()
            self._known.execute("INSERT OR REPLACE INTO counts VALUES (?, ?)", [key, *found])
        return int(found[0])


class Plan:
    """One query's plan, as `planner plan --format json` prints it."""

    def __init__(
        self, counter: Counter, query: Query, document: dict[str, Any], flags: tuple[str, ...]
    ) -> None:
        self._counter = counter
        self.query = query
        self.flags = flags
        self.nodes: dict[int, Node] = {node["id"]: node for node in document["nodes"]}

    def inputs(self, node: Node) -> list[Node]:
        return [self.nodes[child] for child in node["inputs"]]

    def joins(self) -> list[Node]:
        return [node for node in self.nodes.values() if node["op"].endswith("_join")]

    def inner_joins(self) -> list[Node]:
        return [it for it in self.joins() if (it["op"], it["kind"]) == ("hash_join", "inner")]

    def q_error(self, node: Node) -> float:
        estimate, truth = max(node["rows"], 1), max(self.true_rows(node), 1)
        return float(max(estimate / truth, truth / estimate))

    def aliases(self, node: Node) -> list[str]:
        below = [alias for child in self.inputs(node) for alias in self.aliases(child)]
        return sorted([node["alias"]] if node["op"] == "scan" else below)

    def true_rows(self, node: Node) -> int:
        return self._counter.count(self, self._sender(node))

    @functools.cached_property
    def sql(self) -> dict[int, str]:
        """A SELECT for each join and each input of one."""
        nodes = (node for join in self.joins() for node in (join, *self.inputs(join)))
        ids = sorted({self._sender(node)["id"] for node in nodes})
        choice = [f"--node={number}" for number in ids]
        text = planner("sql", self.query.path, "--dialect", "duckdb", *choice, *self.flags)
        selects = (each.query.rstrip("; \n") for each in duckdb.extract_statements(text))
        return dict(zip(ids, selects, strict=True))

    def outline(self, node: Node) -> list[Any]:
        """What decides a node's rows, so that plans which differ in other ways share a count."""
        node = self._sender(node)
        fields = [node.get(field) for field in ("op", "table", "alias", "kind", "limit")]
        details = [] if node.get("kind") == "inner" else node.get("details")
        conditions = sorted(predicate["text"] for predicate in node.get("predicates", []))
        inputs = [self.outline(child) for child in self.inputs(node)]
        return [fields, details, node.get("keys"), conditions, inputs]

    def _sender(self, node: Node) -> Node:
        while node["op"] == "exchange" and node.get("limit") is None:
            [node] = self.inputs(node)
        return node


@contextmanager
def counter(dataset: Dataset, statistics: str = "all") -> Iterator[Counter]:
    # Without files and bytes, a table is spread over all hosts.
    dropped = {"files", "bytes", *STATISTICS[statistics]}
    described = Older(dataset.benchmark, dataset.scale) if statistics == "stale" else dataset
    reduced = json.loads(
        catalog(described).read_text(),
        object_hook=lambda fields: {k: v for k, v in fields.items() if k not in dropped},
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(sqlite3.connect(DATA / "counts.sqlite", isolation_level=None)) as known,
    ):
        known.execute("CREATE TABLE IF NOT EXISTS counts (key PRIMARY KEY, rows)")
        path = Path(scratch) / "catalog.json"
        path.write_text(json.dumps(reduced))
        yield Counter(dataset, path, known)
