"""Time chains, stars and cliques of many tables under both searches, with their peak memory.

Each edge has a key of its own, so a chain stays a chain. The time is that of the whole process.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

from harness import planner
from harness.processes import measure

CASES = [("chain", 100), ("star", 100), ("clique", 100), ("chain", 1000), ("star", 1000)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=3, help="the best of so many (default: 3)")


def run(args: argparse.Namespace) -> int:
    print("| Shape | Tables | Greedy search | Global search |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape, tables in CASES:
            path = Path(scratch, f"{shape}.json")
            path.write_text(json.dumps(graph(tables, edges(shape, tables))))
            cells = []
            for search in ("greedy", "global"):
                command: list[str | Path] = [planner.binary(), "plan", path, "--search", search]
                runs = [measure([*command, "--format", "json"]) for _ in range(args.runs)]
                best = min(runs, key=lambda each: each.seconds)
                cells.append(f"{best.seconds:.2f} s, {best.megabytes:.0f} MB")
            print(f"| {shape} | {tables} | {' | '.join(cells)} |")
    return 0


def edges(shape: str, tables: int) -> list[tuple[int, int]]:
    if shape == "clique":
        return list(itertools.combinations(range(tables), 2))
    return [(0 if shape == "star" else table - 1, table) for table in range(1, tables)]


def graph(tables: int, pairs: list[tuple[int, int]]) -> dict[str, object]:
    rows = [10**9] + [1000 * (1 + table * 7919 % 1009) for table in range(1, tables)]
    columns: list[list[dict[str, object]]] = [[] for _ in range(tables)]
    for a, b in pairs:
        for own, other in ((a, b), (b, a)):
            columns[own].append({"name": f"k{other}", "type": "INT", "ndv": min(rows[a], rows[b])})
    names = [f"t{table}" for table in range(tables)]
    stored = zip(names, rows, columns, strict=True)
    on = " AND ".join(f"t{a}.k{b} = t{b}.k{a}" for a, b in pairs)
    return {
        "catalog": {"tables": [{"name": n, "rows": r, "columns": c} for n, r, c in stored]},
        "cluster": {"hosts": 10},
        "nodes": [
            *({"id": name, "op": "scan", "table": name} for name in names),
            {"id": "joined", "op": "join", "inputs": names, "on": on},
            {"id": "counted", "op": "aggregate", "input": "joined", "aggregates": ["count(*)"]},
        ],
    }
