"""What the workflows return."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable
from typing import Any, TypeVar

from . import _native
from ._messages import PlannerError, warn


class _Document:
    """`str()` gives the text that the command prints."""

    def to_json(self) -> str:
        """The line that `--format json` prints."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The JSON document."""
        return dict(json.loads(self.to_json()))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


class _Drawn(_Document):
    def __init__(self, native: _native.Outcome) -> None:
        self._native = native
        warn(native.warnings())

    @property
    def name(self) -> str:
        """Its file, and its position if the file holds several."""
        return self._native.name()

    def to_json(self) -> str:
        """The line that `--format json` prints."""
        return self._native.json()

    def to_html(self) -> str:
        """A whole page, which loads nothing from the network."""
        return self._native.html()

    def __str__(self) -> str:
        return self._native.text()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.name}>"

    def _repr_html_(self) -> str:
        # A frame keeps its styles, ids and script apart from the notebook's and from other plans'.
        return (
            f'<iframe title="{html.escape(self.name)}" srcdoc="{html.escape(self.to_html())}" '
            'sandbox="allow-scripts" allow="clipboard-write" '
            'style="width: 100%; height: 640px; border: 1px solid #8884; resize: vertical">'
            "</iframe>"
        )


class Plan(_Drawn):
    """A distributed plan. It prints in the form of Impala's EXPLAIN, and a notebook draws it."""

    def why(self) -> str:
        """The arithmetic behind each join's mode and each estimate."""
        return self._native.why()

    def sql(self, dialect: str | None = None, *, node: int | None = None) -> str:
        """SQL that makes an engine follow this plan, by default in the dialect of its engine.

        With `node`, an id in the printed plan, the SQL returns that node's rows.
        """
        text, found = self._native.sql(dialect, node)
        warn(found)
        return text

    def to_dot(self) -> str:
        """The plan in Graphviz's DOT language."""
        return self._native.dot()


class Review(_Drawn):
    """A plan that an engine recorded, with what went wrong in it."""

    @property
    def verdict(self) -> str:
        """The conclusion."""
        return str(self.to_dict()["verdict"])

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Each with `code`, `node`, `severity`, `message` and `advice`; the worst first."""
        return list(self.to_dict()["findings"])


class WhatIf(_Drawn):
    """The values of one quantity at which a plan changes. A notebook charts its costs."""

    @property
    def changes(self) -> list[dict[str, Any]]:
        """Each with `at`, `what`, `join`, `from` and `to`, by ascending value."""
        return list(self.to_dict()["changes"])


class _Report(_Document):
    def __init__(self, text: str, document: str) -> None:
        self._text, self._json = text, document

    def to_json(self) -> str:
        """The line that `--format json` prints."""
        return self._json

    def __str__(self) -> str:
        return self._text

    __repr__ = __str__


class Summary(_Report):
    """A workload's queries by bytes and memory, and the tables that most need statistics."""

    #: Under `keep_going`, the inputs and statements that failed.
    errors: list[PlannerError]


class Diff(_Report):
    """How the plans of a workload differ between two runs."""

    @property
    def regressions(self) -> list[dict[str, Any]]:
        """The queries whose plans got clearly worse."""
        return [query for query in self.to_dict()["queries"] if query["status"] == "regression"]


_T = TypeVar("_T", bound=_Drawn)


class Results(list[_T]):
    """A list of plans or reviews. A notebook draws the first ten."""

    def __init__(self, results: Iterable[_T] = (), errors: Iterable[PlannerError] = ()) -> None:
        super().__init__(results)
        #: Under `keep_going`, the inputs and statements that failed.
        self.errors = list(errors)

    def __str__(self) -> str:
        if len(self) == 1:
            return str(self[0])
        return "\n".join(f"==== {result.name}\n{result}" for result in self)

    def _repr_html_(self) -> str | None:
        drawn = [result._repr_html_() for result in self[:10]]
        rest = len(self) - len(drawn)
        return "".join(drawn) + (f"<p>and {rest} more</p>" if rest else "") or None
