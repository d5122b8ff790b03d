"""Compares the results of two queries."""

import math
from collections.abc import Sequence
from decimal import Decimal

Row = Sequence[object]

# Floats that are summed in another order differ in their last digits.
TOLERANCE = 1e-9


def difference(expected: Sequence[Row], found: Sequence[Row]) -> str | None:
    """How two results differ, in any order; `None` if they do not."""
    if len(expected) != len(found):
        return f"{len(found)} rows in place of {len(expected)}"
    for wanted, row in zip(sorted(expected, key=_order), sorted(found, key=_order), strict=True):
        if not _same_row(wanted, row):
            return f"{tuple(row)} in place of {tuple(wanted)}"
    return None


def in_same_order(expected: Sequence[Row], found: Sequence[Row]) -> bool:
    return len(expected) == len(found) and all(map(_same_row, expected, found))


def _same_row(a: Row, b: Row) -> bool:
    return len(a) == len(b) and all(map(_same_value, a, b))


def _same_value(a: object, b: object) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        close = math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        return close or (math.isnan(a) and math.isnan(b))
    return a == b


def _order(row: Row) -> tuple[list[str], list[tuple[bool, float]]]:
    """Exact values come first, so that rounding in a float cannot separate a pair of rows."""
    exact = [str(v.normalize() if isinstance(v, Decimal) else v) for v in row if not _is_float(v)]
    return exact, [(math.isnan(v), v) for v in row if isinstance(v, float)]


def _is_float(value: object) -> bool:
    return isinstance(value, float)
