"""Reads the joins and the bytes moved from a plan that Spark has executed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from harness.join_tree import Join, Tree, merged

KINDS = {
    "Inner": "inner",
    "Cross": "inner",
    "LeftOuter": "left_outer",
    "RightOuter": "right_outer",
    "FullOuter": "full_outer",
    "LeftSemi": "left_semi",
    "LeftAnti": "left_anti",
}
MODES = {
    "BroadcastHashJoinExec": "broadcast",
    "BroadcastNestedLoopJoinExec": "broadcast nested loop",
    "ShuffledHashJoinExec": "partitioned",
    "SortMergeJoinExec": "sort-merge",
    "CartesianProductExec": "cartesian",
}
HASHED = "shuffle"


@dataclass(frozen=True)
class Transfer:
    """One shuffle by a hash, one for a sort or a total, or one broadcast to all executors."""

    kind: str
    columns: list[str]
    size: int


class ExecutedPlan:
    """The final plan of a data frame that has been collected. Its nodes are Java objects."""

    def __init__(self, frame: Any) -> None:
        self._root = frame._jdf.queryExecution().executedPlan()
        self._context = frame.sparkSession.sparkContext

    def tree(self) -> Tree:
        return _tree(self._root)

    def joins(self) -> list[tuple[str, str | None]]:
        """Each join's mode, with "obeyed" or "ignored" if it has a hint."""
        joins = [node for node in self._nodes() if _name(node) in MODES]
        return [(MODES[_name(join)], _fate_of_hint(join)) for join in joins]

    def metric(self, classes: tuple[str, ...], name: str) -> list[int]:
        """A metric of each node whose class ends in one of these names."""
        nodes = (node for node in self._nodes() if _name(node).endswith(classes))
        return [it.metrics().apply(name).value() for it in nodes if it.metrics().contains(name)]

    def pruned_scans(self) -> int:
        """The scans that take the partitions to read from the other side of a join."""
        scans = [node for node in self._nodes() if _name(node) == "FileSourceScanExec"]
        return sum("IN dynamicpruning" in scan.partitionFilters().toString() for scan in scans)

    def _nodes(self) -> Iterator[Any]:
        """Each node once, so that an exchange which Spark reuses moves its bytes once."""
        seen, pending = set(), [self._root]
        while pending:
            node = pending.pop()
            if node.id() not in seen:
                seen.add(node.id())
                pending += [*_inputs(node), *_items(node.subqueries())]
                yield node

    def transfers(self, executors: int) -> list[Transfer]:
        found = []
        for node in self._nodes():
            if _name(node) == "ShuffleExchangeExec":
                size = node.metrics().apply("shuffleBytesWritten").value()
                is_hashed = _name(node.outputPartitioning()) == "HashPartitioning"
                found.append(Transfer(HASHED if is_hashed else "gather", _columns(node), size))
            elif _name(node) == "BroadcastExchangeExec":
                size = executors * sum(self._pieces(node.relationFuture().get().id()))
                found.append(Transfer("broadcast", _columns(node), size))
        return found

    def _pieces(self, broadcast: int) -> Iterator[int]:
        """The sizes of a broadcast as it is sent. Its `dataSize` metric is hash-table memory."""
        blocks = _block_manager(self._context)
        storage = self._context._jvm.org.apache.spark.storage
        for piece in itertools.count():
            block = storage.BroadcastBlockId(broadcast, f"piece{piece}")
            status = blocks.getStatus(block)
            if status.isEmpty():
                return
            yield max(status.get().memSize(), status.get().diskSize())


def _block_manager(context: Any) -> Any:
    """`SparkEnv.blockManager`. Py4J cannot reflect on that class, which names a missing one."""
    java = context._jvm.java
    owner, result = (
        context._jvm.org.apache.spark.util.Utils.classForName(
            f"org.apache.spark.{name}", True, False
        )
        for name in ("SparkEnv", "storage.BlockManager")
    )
    signature = java.lang.invoke.MethodType.methodType(result)
    method = java.lang.invoke.MethodHandles.publicLookup().findVirtual(
        owner, "blockManager", signature
    )
    return method.bindTo(context._jsc.sc().env()).invokeWithArguments(java.util.ArrayList())


def _fate_of_hint(join: Any) -> str | None:
    link = join.logicalLink()
    if link.isEmpty():
        return None
    logical = link.get().logicalPlan() if _name(link.get()) == "LogicalQueryStage" else link.get()
    if _name(logical) != "Join":
        return None
    hints = {"BuildLeft": logical.hint().leftHint(), "BuildRight": logical.hint().rightHint()}
    asked = {side: hint.toString() for side, hint in hints.items() if "strategy" in hint.toString()}
    mode = MODES[_name(join)]
    obeyed = [
        mode.startswith("broadcast") and join.buildSide().toString() == side
        if "broadcast" in hint
        else mode == "sort-merge"
        for side, hint in asked.items()
    ]
    return None if not asked else "obeyed" if all(obeyed) else "ignored"


def _tree(node: Any) -> Tree:
    name = _name(node)
    if name == "FileSourceScanExec":
        return PurePosixPath(node.relation().location().rootPaths().head().toString()).stem
    inputs = [_tree(child) for child in _inputs(node)]
    if name not in MODES:
        return merged(inputs)
    kind = KINDS.get(node.joinType().toString(), "other")
    if name == "BroadcastHashJoinExec" and node.isNullAwareAntiJoin():
        kind = "null_aware_left_anti"
    join = Join(kind, MODES[name], *inputs)
    has_build_side = name not in ("SortMergeJoinExec", "CartesianProductExec")
    return (
        join.mirrored() if has_build_side and node.buildSide().toString() == "BuildLeft" else join
    )


def _inputs(node: Any) -> list[Any]:
    name = _name(node)
    if name == "AdaptiveSparkPlanExec":
        return [node.executedPlan()]
    if name.endswith("QueryStageExec"):
        return [node.plan()]
    if name.startswith("Reused"):
        return [node.child()]
    return _items(node.children())


def _columns(node: Any) -> list[str]:
    return [attribute.name() for attribute in _items(node.output())]


def _items(sequence: Any) -> list[Any]:
    return [sequence.apply(position) for position in range(sequence.size())]


def _name(node: Any) -> str:
    return str(node.getClass().getSimpleName())
