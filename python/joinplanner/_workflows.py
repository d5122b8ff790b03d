"""One function for each command."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Union

from . import _inputs, _native, _spark
from ._catalog import Catalog
from ._inputs import Input, Inputs
from ._messages import PlannerError, warn
from ._results import Diff, Plan, Results, Review, Summary, WhatIf

if TYPE_CHECKING:
    from typing_extensions import Unpack

Tables = Union[Catalog, Input, None]
Plans = Union[Plan, Input, Iterable[Union[Plan, Mapping[str, Any]]]]
_T = TypeVar("_T")


class Options(TypedDict, total=False):
    """The flags of every command that plans."""

    engine: Input | None
    hosts: int | None
    search: Literal["greedy", "global"] | None
    estimator: Literal["impala", "refined"] | None
    target: Literal["impala", "spark"] | None
    dialect: Literal["impala", "spark", "duckdb", "datafusion"] | None
    set: Mapping[str, object] | None
    variables: Mapping[str, object] | None


def plan(query: Input, catalog: Tables = None, **options: Unpack[Options]) -> Plan:
    """Plans one query: SQL, a query graph as JSON or as a dict, or a file of either.

    `catalog` is a `Catalog`, its file, or its JSON as a dict. The options are the command's flags:

    - `engine`: "impala" (the default), "impala-4.5", "spark", "duckdb" or "datafusion"; or a
      description, as a file or a dict
    - `hosts`: executor hosts; 3 by default
    - `search`: "greedy" (the default) or "global"
    - `estimator`: "impala" or "refined"
    - `target`, `dialect`: what the plan must respect and which SQL is written, if not the engine's
    - `set`: query options and statistics, such as `{"mt_dop": 12, "orders.rows": 1e9}`
    - `variables`: values for `${NAME}` in SQL

    Bad input raises `PlannerError`, and what is dangerous about the plan is a `PlannerWarning`.
    """
    return _only(plan_all(query, catalog, **options), "use plan_all()")


def plan_all(
    queries: Inputs, catalog: Tables = None, *, keep_going: bool = False, **options: Unpack[Options]
) -> Results[Plan]:
    """Plans each query of a script, or of files and folders on all cores. See `plan`.

    With `keep_going`, what fails is listed in the result's `errors`, and the rest is planned.
    """
    with _session(catalog, options) as session:
        plans, errors = session.plan(_inputs.several(queries, "<query>"), keep_going)
    return Results(map(Plan, plans), errors)


def why(query: Input, catalog: Tables = None, **options: Unpack[Options]) -> str:
    """A query's plan with the arithmetic behind it, as `planner plan --why` prints. See `plan`."""
    planned = plan(query, catalog, **options)
    return f"{planned}{planned.why()}"


def sql(queries: Inputs, catalog: Tables = None, **options: Unpack[Options]) -> str:
    """Each query's plan as SQL that makes the engine follow it. See `plan` for the options."""
    return "\n".join(planned.sql() for planned in plan_all(queries, catalog, **options))


def hint(
    script: Input, catalog: Tables = None, *, diff: bool = False, **options: Unpack[Options]
) -> str:
    """Your own script with its joins tuned, and every other character as it was.

    With `diff`, the result is a unified diff. The notes on what changed, and on why a statement
    was left alone, go to the logger "joinplanner" at the level INFO. See `plan` for the options.
    """
    with _session(catalog, options) as session:
        text, notes = session.hint(_inputs.one(script, "<script>"), diff)
    for note in notes:
        logging.getLogger("joinplanner").info("%s", note)
    return text


def whatif(
    query: Input,
    catalog: Tables = None,
    *,
    vary: str | tuple[str, float | str, float | str],
    **options: Unpack[Options],
) -> WhatIf:
    """Finds each value at which the plan of one query, or one recorded plan, changes.

    `vary` is `("hosts", 1, 200)` or `"orders.rows=1e3..1e10"`. See `plan` for the options.
    """
    if isinstance(vary, str):
        name, _, ends = vary.partition("=")
        first, dots, last = ends.partition("..")
        if not dots:
            raise PlannerError("write `vary` as NAME=FROM..TO, such as hosts=1..100", "setting")
        vary = (name, first, last)
    with _session(catalog, options) as session:
        answers = session.what_if(_recorded(query, "<query>"), *map(str, vary))
    return WhatIf(_only(answers, "give one at a time"))


def review(
    recorded: Any, catalog: Tables = None, *, keep_going: bool = False, **options: Unpack[Options]
) -> Results[Review]:
    """Reviews each plan in an EXPLAIN, a profile or an event log, or a PySpark DataFrame's plan.

    `recorded` is a text, a file, a folder, several paths, or a DataFrame. Review a DataFrame after
    `collect()` or `toPandas()`, when it has measured sizes. With a `catalog`, a better plan is
    sought too. Of the options of `plan`, it reads `engine`, `hosts` and `set`.
    """
    with _session(catalog, options) as session:
        reviews, errors = session.review(_recorded(recorded, "<plan>"), keep_going)
    return Results(map(Review, reviews), errors)


def summary(
    queries: Inputs, catalog: Tables = None, *, keep_going: bool = False, **options: Unpack[Options]
) -> Summary:
    """Ranks a workload's queries by bytes and memory, as `--summary` does. See `plan_all`."""
    with _session(catalog, options) as session:
        text, document, errors = session.summary(_inputs.several(queries, "<query>"), keep_going)
    result = Summary(text, document)
    result.errors = errors
    return result


def diff(old: Plans, new: Plans, *, tolerance: float | None = None) -> Diff:
    """Compares plans query by query. Each side is a plan, several, or `--format json`'s output.

    A plan is a regression if its bytes or memory grow by more than `tolerance` percent (25).
    """
    if tolerance is not None and not tolerance >= 0:
        raise PlannerError("`tolerance` takes a number from 0 up", "setting")
    return Diff(*_native.diff(_stored(old, "<old>"), _stored(new, "<new>"), tolerance))


def engine(name: Input = "impala") -> dict[str, Any]:
    """An engine's description. Change some fields, and give it as the `engine` of any call."""
    return dict(json.loads(_native.engine(_engine(name))))


@contextmanager
def _session(catalog: Tables, options: Options) -> Iterator[_native.Session]:
    for unknown in sorted(options.keys() - Options.__annotations__.keys()):
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {unknown!r}; the options are {known}")
    if catalog is not None and not isinstance(catalog, Catalog):
        catalog = Catalog(catalog)
    hosts, description = options.get("hosts"), options.get("engine")
    flags = {
        **dict.fromkeys(Options.__annotations__),
        **options,
        "engine": None if description is None else _engine(description),
        "hosts": None if hosts is None else str(hosts),
        "set": _pairs(options.get("set")),
        "variables": _pairs(options.get("variables")),
    }
    session = _native.Session(None if catalog is None else catalog._native, flags)
    try:
        yield session
    finally:
        warn(session.take_warnings())


def _pairs(values: Mapping[str, object] | None) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in (values or {}).items()]


def _engine(value: Input) -> tuple[str, str] | str:
    return _inputs.one(value, "<engine>") if isinstance(value, Mapping) else _inputs.path(value)


def _recorded(value: Any, name: str) -> tuple[str, str] | list[str]:
    if _spark.is_dataframe(value):
        return "<DataFrame>", _spark.recorded_plan(value)
    return _inputs.several(value, name)


def _stored(plans: Plans, name: str) -> tuple[str, str] | str:
    if isinstance(plans, (str, os.PathLike, Mapping)):
        return _inputs.one(plans, name)
    each = [plans] if isinstance(plans, Plan) else plans
    return name, "\n".join(it.to_json() if isinstance(it, Plan) else json.dumps(it) for it in each)


def _only(results: Sequence[_T], advice: str) -> _T:
    if len(results) != 1:
        raise PlannerError(f"expected one query, and found {len(results)}: {advice}")
    return results[0]
