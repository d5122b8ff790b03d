"""Print an engine's built-in functions by kind, as planner-sql/src/dialect/ lists them."""

import argparse
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from harness import engines

# The kind of a scalar function that always returns this type. Any other is `scalar`.
TYPES = {
    "string": r"string|varchar|utf8(view)?|json",
    "boolean": r"boolean",
    "integer": r"int|integer|bigint|ubigint|u?int(32|64)",
    "double": r"double|float64",
    "date": r"date|date32",
    "timestamp": r"timestamp.*",
    "opaque": r"(array|map|struct|list)\b.*|.*\[\]|binary|blob",
}
# Spark gives examples, not signatures. These return whatever type they are given.
GENERIC = re.compile(
    r"coalesce|if|ifnull|nvl2?|nullif.*|zeroifnull|greatest|least|when|decode|elt|get|abs|p?mod"
    r"|.*element_at|array_m(in|ax)|aggregate|reduce|reverse|concat|negative|positive|b?round"
    r"|try_(add|subtract|multiply|divide|mod)|.*variant_get|ceil|ceiling|floor|shift.*|kll_.*"
)
# Those that its groups and examples do not give away.
SPARK_KINDS = {
    "json_tuple": "generator",
    "randstr": "volatile",
    "schema_of_variant_agg": "aggregate",
    "uniform": "volatile",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("engine", choices=engines.NAMES)


def run(args: argparse.Namespace) -> int:
    read = {"duckdb": of_duckdb, "spark": of_spark, "datafusion": of_datafusion}[args.engine]
    with engines.start(args.engine) as engine:
        found = read(engine.session)
    kinds = defaultdict(list)
    for name, kind in sorted(found.items()):
        if re.fullmatch(r"[a-z][a-z0-9_]*", name) and not name.startswith("icu_collate_"):
            kinds[kind].append(name)
    for kind, names in sorted(kinds.items()):
        print(textwrap.fill(" ".join(names), 120, initial_indent=f"{kind}: "))
    return 0


def scalar_kind(types: Iterable[str | None]) -> str:
    kinds = {
        next((k for k, form in TYPES.items() if re.fullmatch(form, name or "", re.I)), "scalar")
        for name in types
    }
    return kinds.pop() if len(kinds) == 1 else "scalar"


def of_duckdb(session: Any) -> dict[str, str]:
    rows = session.execute(
        """SELECT function_name, list(function_type), list(return_type), list(stability),
                  coalesce(string_agg(macro_definition, ' '), '')
           FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro')
           GROUP BY 1"""
    ).fetchall()
    found = {"unnest": "generator", "unlist": "generator"}
    for name, forms, types, stabilities, _ in rows:
        plain = "volatile" if "VOLATILE" in stabilities else scalar_kind(types)
        found[name] = "aggregate" if "aggregate" in forms else plain
    # A macro is of the kind of what it calls, which may be another macro.
    for name, *_, body in rows * 2:
        called = {found.get(callee) for callee in re.findall(r'(\w+)"?\(', body)}
        for kind in called & {"aggregate", "generator", "volatile"}:
            if not body.startswith("(SELECT"):
                found[name] = str(kind)
    return found


def of_spark(session: Any) -> dict[str, str]:
    jvm, catalog = session._jvm, session._jsparkSession.sessionState().catalog()
    found = {}
    for (name,) in session.sql("SHOW FUNCTIONS").collect():
        info = catalog.lookupFunctionInfo(
            jvm.org.apache.spark.sql.catalyst.FunctionIdentifier(name)
        )
        kind = {"agg_funcs": "aggregate", "generator_funcs": "generator"}.get(info.getGroup())
        kind = SPARK_KINDS.get(name, kind)
        types = []
        for example in [] if kind else re.findall(r"> (SELECT \w+\(.*\));", info.getExamples())[:3]:
            try:
                frame = session.sql(example)
            except engines.ERRORS:
                continue
            if not frame._jdf.queryExecution().analyzed().deterministic():
                kind = "volatile"
            if example.lower().startswith(f"select {name}(") and not GENERIC.fullmatch(name):
                types.append(frame._jdf.schema().fields()[0].dataType().simpleString())
        found[name] = kind or scalar_kind(types)
    return found


def of_datafusion(session: Any) -> dict[str, str]:
    rows = session.sql(
        """SELECT routine_name, array_agg(function_type) AS forms, array_agg(data_type) AS types,
                  array_agg(is_deterministic) AS immutable
           FROM information_schema.routines GROUP BY 1"""
    ).to_pylist()
    found = {"unnest": "generator"}
    for row in rows:
        name = row["routine_name"]
        is_volatile = not all(row["immutable"]) and not re.match("current_|now|today", name)
        plain = "volatile" if is_volatile else scalar_kind(row["types"])
        found[name] = "aggregate" if "AGGREGATE" in row["forms"] else plain
    return found
