"""Spark's weights: those by which the search's formulas best fit the times of synthetic joins."""

import itertools
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from scipy.optimize import nnls

from harness.spark import cluster

RUNS = 3
CACHED_ROWS = 64_000
# Terms of the fit that are the same for every plan of a query.
NO_WEIGHTS = {"query", "scanned_value"}


@dataclass(frozen=True)
class Join:
    """A join of generated rows with columns of 8 bytes. Each probe row finds so many partners."""

    hint: str
    probe_rows: int
    build_rows: int
    columns: int
    partners: int

    def sql(self) -> str:
        # The keys are sparse, since Spark looks dense ones up in an array.
        def side(rows: int, first: int) -> str:
            key = f"id * 7919 % {self.build_rows // max(1, self.partners)} * 16 + {first} c0"
            others = (f"xxhash64(id, {n}) % 100000 c{n}" for n in range(1, self.columns))
            source = f"range(0, {rows}, 1, {cluster.EXECUTORS})"
            return f"(SELECT {', '.join([key, *others])} FROM {source})"

        total = " + ".join(f"p.c{n} + b.c{n}" for n in range(1, self.columns))
        probe, build = side(self.probe_rows, 0 if self.partners else 1), side(self.build_rows, 0)
        return f"SELECT /*+ {self.hint}(b) */ max({total}) FROM {probe} p JOIN {build} b USING (c0)"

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
        if self.hint == "MERGE":
            terms.update(sort_row=probe + build)
        else:
            terms.update(build_row=build, build_byte=build * row_bytes)
            terms.update(cache_miss=probe * max(0, build - CACHED_ROWS) // build)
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


def joins() -> list[Join | Chain | NestedLoop]:
    sizes = [(4_000_000, 10_000), (4_000_000, 1_000_000), (1_000_000, 1_000_000)]
    shapes = [(2, 0), (2, 1), (6, 1), (2, 8)]
    hints = ["BROADCAST", "SHUFFLE_HASH", "MERGE"]
    return [
        *(Join(h, *size, *shape) for h, size, shape in itertools.product(hints, sizes, shapes)),
        *(Chain(hint, length) for hint, length in itertools.product(hints[:2], [1, 3, 6])),
        NestedLoop(20_000),
    ]


def seconds(session: Any, sql: str) -> float:
    start = time.monotonic()
    session.sql(sql).collect()
    return time.monotonic() - start


def weights() -> dict[str, float]:
    with cluster.session(cluster.TIMED) as session:
        rounds = [[seconds(session, join.sql()) for join in joins()] for _ in range(RUNS)]
    times = [1e9 * min(times) for times in zip(*rounds, strict=True)]
    terms = [join.terms() for join in joins()]
    names = sorted({name for own in terms for name in own})
    # Dividing by the time makes the fit minimize relative errors, so that small joins count too.
    shares = [[own[name] / it for name in names] for own, it in zip(terms, times, strict=True)]
    fitted = dict(zip(names, map(float, nnls(shares, [1.0] * len(shares))[0]), strict=True))

    errors = []
    for join, own, measured in zip(joins(), terms, times, strict=True):
        fit = sum(fitted[name] * count for name, count in own.items())
        errors.append(max(fit / measured, measured / fit))
        print(f"{measured / 1e9:5.2f} s, fitted {fit / 1e9:5.2f} s: {join}", file=sys.stderr)
    error = f"{statistics.median(errors):.2f}x at the median, {max(errors):.2f}x at worst"
    print(f"the fit is off by {error}", file=sys.stderr)
    costs = {name: weight for name, weight in fitted.items() if name not in NO_WEIGHTS}
    return costs | {"cached_rows": CACHED_ROWS}
