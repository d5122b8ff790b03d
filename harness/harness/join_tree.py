"""The joins of a plan, in a form in which the planner's and an engine's can be compared."""

from dataclasses import dataclass
from typing import Any, TypeAlias

# A table's name, a join, or the operands of a union.
Tree: TypeAlias = "str | Join | tuple[Tree, ...]"


@dataclass(frozen=True)
class Join:
    kind: str
    mode: str
    probe: Tree
    build: Tree

    def mirrored(self) -> "Join":
        side, _, rest = self.kind.partition("_")
        kind = {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, self.kind)
        return Join(kind, self.mode, self.build, self.probe)

    def __str__(self) -> str:
        return f"({self.probe} <{self.kind}, {self.mode}> {self.build})"


def merged(inputs: list[Tree]) -> Tree:
    """The tree of an operator that is neither a scan nor a join."""
    return inputs[0] if len(inputs) == 1 else tuple(inputs)


def planned(plan: dict[str, Any]) -> Tree:
    """The tree of a plan from `planner plan --format json`."""
    nodes = {node["id"]: node for node in plan["nodes"]}

    def tree(node: dict[str, Any]) -> Tree:
        inputs = [tree(nodes[child]) for child in node["inputs"]]
        if node["op"] == "scan":
            return str(node["table"])
        if not node["op"].endswith("_join"):
            return merged(inputs)
        kind = "inner" if node["kind"] == "cross" else node["kind"]
        modes = {"hash_join": node["mode"], "merge_join": "sort-merge"}
        return Join(kind, modes.get(node["op"], f"{node['mode']} nested loop"), *inputs)

    return tree(nodes[plan["root"]])
