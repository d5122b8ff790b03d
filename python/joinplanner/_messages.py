"""Errors and warnings."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable

_INNER = ("joinplanner.", "contextlib")


class PlannerError(Exception):
    """Bad input. The message is the one that the command prints.

    `kind` says what is at fault: "read", "too_large", "query", "catalog", "engine",
    "recorded_plan", "stored_plan", "setting", "plan" or "write".
    """

    def __init__(self, message: str, kind: str = "query") -> None:
        super().__init__(message)
        self.kind = kind


class PlannerWarning(UserWarning):
    """Something dangerous or surprising. `code` is its kind, such as "missing_stats"."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


PlannerError.__module__ = PlannerWarning.__module__ = "joinplanner"


def warn(found: Iterable[tuple[str, str | None]]) -> None:
    """Issues warnings, as from the line that called into this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_INNER):
        level, frame = level + 1, frame.f_back
    for message, code in found:
        warnings.warn(PlannerWarning(message, code), stacklevel=level)
