"""Spark's weights: those by which the search's formulas best fit the times of synthetic joins."""

import itertools
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from scipy.optimize import nnls

from harness import HarnessError
from harness.spark import cluster
from harness.spark.executed import ExecutedPlan

RUNS = 3
CACHED_ROWS = 64_000
# Terms of the fit that are the same for every plan of a query.
NO_WEIGHTS = {"query", "scanned_value", "grouped_row"}
# Leaves a task about 12 MB. Spark's hash tables cannot spill, so such a join must merge.
LITTLE_MEMORY = {"spark.memory.fraction": "0.01"}


@dataclass(frozen=True)
class Join:
    """A join of generated rows with columns of 8 bytes. Each probe row finds so many partners."""

    hint: str
    probe_rows: int
    build_rows: int
    columns: int
    partners: int
    keeps_build: bool = False
    is_grouped: bool = False
    spills: bool = False

    def sql(self) -> str:
        # The keys are sparse, since Spark looks dense ones up in an array.
        def side(rows: int, first: int) -> str:
            key = f"id * 7919 % {self.build_rows // max(1, self.partners)} * 16 + {first} c0"
            others = (f"xxhash64(id, {n}) % 100000 c{n}" for n in range(1, self.columns))
            source = f"range(0, {rows}, 1, {cluster.EXECUTORS})"
            return f"(SELECT {', '.join([key, *others])} FROM {source})"

        total = " + ".join(f"p.c{n} + b.c{n}" for n in range(1, self.columns))
        probe, build = side(self.probe_rows, 0 if self.partners else 1), side(self.build_rows, 0)
        join = f"{probe} p {'RIGHT' if self.keeps_build else 'INNER'} JOIN {build} b USING (c0)"
        grouping = "GROUP BY c0" if self.is_grouped else ""
        totals = f"SELECT /*+ {self.hint}(b) */ max({total}) total FROM {join} {grouping}"
        return f"SELECT max(total) FROM ({totals})"

    def terms(self) -> Counter[str]:
        """How often one executor pays each weight."""
        probe, build = self.probe_rows // cluster.EXECUTORS, self.build_rows // cluster.EXECUTORS
        row_bytes = 8 * self.columns
        terms = Counter(query=1, probe_row=probe, output_row=probe * self.partners)
        if self.hint == "BROADCAST":
            # Spark makes a probe row's other columns only once it has found a partner.
            terms.update(scanned_value=(probe * bool(self.partners) + build) * self.columns)
            build = self.build_rows
            terms.update(broadcast_setup=1, broadcast_byte=build * row_bytes)
        else:
            rows = probe + build
            terms.update(scanned_value=rows * self.columns, shuffle_setup=2)
            terms.update(shuffled_row=rows, shuffled_byte=rows * row_bytes)
        terms.update(grouped_row=probe * self.is_grouped)
        if self.hint == "MERGE":
            rows = probe + build
            terms.update(sort_row=rows, spilled_byte=rows * row_bytes * self.spills)
        else:
            misses = probe * max(0, build - CACHED_ROWS) // build
            terms.update(build_row=build, build_byte=build * row_bytes, cache_miss=misses)
            terms.update(marking_row=probe * self.keeps_build, group_miss=misses * self.is_grouped)
        return terms


@dataclass(frozen=True)
class Chain:
    """Tiny joins, each on a key of its own. Their number tells a stage's price from the query's."""

    hint: str
    joins: int

    def sql(self) -> str:
        each = range(1, self.joins + 1)
        hints = ", ".join(f"{self.hint}(b{n})" for n in each)
        joins = " ".join(f"JOIN range({1000 + n}) b{n} ON p.id + {n} = b{n}.id" for n in each)
        return f"SELECT /*+ {hints} */ count(*) FROM range(1000) p {joins}"

    def terms(self) -> Counter[str]:
        if self.hint == "BROADCAST":
            return Counter(query=1, broadcast_setup=self.joins)
        return Counter(query=1, shuffle_setup=2 * self.joins)


@dataclass(frozen=True)
class NestedLoop:
    rows: int

    def sql(self) -> str:
        sides = f"range({self.rows}) p JOIN range({self.rows}) b"
        return f"SELECT /*+ BROADCAST(b) */ count(*) FROM {sides} ON p.id + b.id < 0"

    def terms(self) -> Counter[str]:
        pairs = self.rows**2 // cluster.EXECUTORS
        return Counter(query=1, broadcast_setup=1, nested_loop_pair=pairs)


Shape = Join | Chain | NestedLoop


def in_memory() -> list[Shape]:
    sizes = [(4_000_000, 10_000), (4_000_000, 1_000_000), (1_000_000, 1_000_000)]
    shapes = [(2, 0), (2, 1), (6, 1), (2, 8)]
    hints = ["BROADCAST", "SHUFFLE_HASH", "MERGE"]
    partitioned = [Join(h, *size, 2, 1) for h, size in itertools.product(hints[1:], sizes[:2])]
    return [
        *(Join(h, *size, *shape) for h, size, shape in itertools.product(hints, sizes, shapes)),
        *(replace(join, keeps_build=True) for join in partitioned),
        *(replace(join, is_grouped=True) for join in partitioned),
        *(replace(join, keeps_build=True, is_grouped=True) for join in partitioned),
        *(Chain(hint, length) for hint, length in itertools.product(hints[:2], [1, 3, 6])),
        NestedLoop(20_000),
    ]


def spilling() -> list[Shape]:
    shapes = itertools.product([4_000_000, 1_000_000], [2, 6])
    return [Join("MERGE", rows, 1_000_000, columns, 1, spills=True) for rows, columns in shapes]


def nanoseconds(session: Any, join: Shape) -> int:
    start = time.monotonic_ns()
    frame = session.sql(join.sql())
    frame.collect()
    elapsed = time.monotonic_ns() - start
    spilled = sum(ExecutedPlan(frame).metric(("SortExec",), "spillSize"))
    if bool(spilled) != bool(join.terms()["spilled_byte"]):
        raise HarnessError(f"Spark spilled {spilled} bytes, which is not what {join} is to measure")
    return elapsed


def least_times(joins: list[Shape], settings: dict[str, str]) -> dict[Shape, int]:
    with cluster.session(cluster.TIMED | settings) as session:
        rounds = [[nanoseconds(session, join) for join in joins] for _ in range(RUNS)]
    return dict(zip(joins, map(min, zip(*rounds, strict=True)), strict=True))


def weights() -> dict[str, float]:
    timed = least_times(in_memory(), {}) | least_times(spilling(), LITTLE_MEMORY)
    terms, times = [join.terms() for join in timed], list(timed.values())
    names = sorted({name for own in terms for name in own})
    # Dividing by the time makes the fit minimize relative errors, so that small joins count too.
    shares = [[own[name] / it for name in names] for own, it in zip(terms, times, strict=True)]
    fitted = dict(zip(names, map(float, nnls(shares, [1.0] * len(shares))[0]), strict=True))

    errors = []
    for join, own, measured in zip(timed, terms, times, strict=True):
        fit = sum(fitted[name] * count for name, count in own.items())
        errors.append(max(fit / measured, measured / fit))
        print(f"{measured / 1e9:5.2f} s, fitted {fit / 1e9:5.2f} s: {join}", file=sys.stderr)
    error = f"{statistics.median(errors):.2f}x at the median, {max(errors):.2f}x at worst"
    print(f"the fit is off by {error}", file=sys.stderr)
    costs = {name: weight for name, weight in fitted.items() if name not in NO_WEIGHTS}
    return costs | {"cached_rows": CACHED_ROWS}
