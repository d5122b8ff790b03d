"""Check on an engine that `planner sql --engine` changes no result of a query in that engine's SQL.

The columns' names and types and the rows must all agree. The queries are the everyday ones of
harness/dialects/, the examples of the engine's own function list, and random ones.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from harness import engines, rows
from harness.dialects import random_queries, tables
from harness.paths import DATA, REPOSITORY
from harness.planner import binary, planner

SETS = ["everyday", "functions", "random"]
SAME, UNTOUCHED, REFUSED, DIFFERENT = "same", "left as written", "refused", "DIFFERENT"
INVALID = "not for this engine"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("engine", choices=engines.NAMES)
    parser.add_argument("--only", choices=SETS, action="append", help="default: all three")
    parser.add_argument("--count", type=int, default=1000, help="random queries (default: 1000)")
    parser.add_argument("--share", type=float, default=1.0, help="of each set (default: 1)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="show what is not rewritten too")


def run(args: argparse.Namespace) -> int:
    failed = False
    with tempfile.TemporaryDirectory(dir=DATA) as folder, engines.start(args.engine) as engine:
        for name, file in tables.write(Path(folder)).items():
            engine.load(name, file)
        catalog = Path(folder, "catalog.json")
        catalog.write_text(planner("catalog", *sorted(Path(folder).glob("*.parquet"))))
        for name in args.only or SETS:
            every, counts = queries(name, engine, args), Counter[str]()
            for sql in Random(args.seed).sample(every, round(len(every) * args.share)):
                flags = ["--engine", args.engine, "--catalog", str(catalog), *sizes(sql, args.seed)]
                verdict, detail = check(engine, sql, flags)
                counts[verdict] += 1
                if verdict in (DIFFERENT, REFUSED) or (args.verbose and verdict != SAME):
                    print(f"{verdict}: {sql}\n{detail}\n", flush=True)
            print(f"{name}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.most_common()))
            failed |= counts[DIFFERENT] > 0 or counts[SAME] == 0
            failed |= name == "everyday" and counts[REFUSED] > 0
    return int(failed)


def queries(name: str, engine: engines.Engine, args: argparse.Namespace) -> list[str]:
    if name == "random":
        first = args.seed * args.count
        return [random_queries.query(args.engine, first + at) for at in range(args.count)]
    if name == "functions":
        return engine.examples()
    files = [REPOSITORY / "harness/dialects" / f"{stem}.sql" for stem in ("common", args.engine)]
    lines = (line for file in files for line in file.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("--")]


def sizes(sql: str, seed: int) -> list[str]:
    """Flags that make the tables seem to have other sizes, so that the joins move."""
    random = Random(f"{seed} {sql}")
    flags = [f"--set={name}.rows=1e{random.randint(2, 7)}" for name in tables.TABLES]
    return [*flags, f"--search={random.choice(['greedy', 'global'])}"]


def check(engine: engines.Engine, sql: str, flags: list[str]) -> tuple[str, str]:
    try:
        original = engine.script(sql)
    except engines.ERRORS as error:
        return INVALID, str(error)[:200]
    command = [str(binary()), "sql", "-", *flags]
    done = subprocess.run(command, input=sql, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return REFUSED if done.returncode == 1 else DIFFERENT, done.stderr[:600]
    if "stays as it was" in done.stderr:
        return UNTOUCHED, done.stderr
    try:
        fault = difference(sql, original, engine.script(done.stdout))
        # The time of day, or a random number.
        if fault and difference(sql, original, engine.script(sql)):
            return INVALID, "its result changes from run to run"
    except engines.ERRORS as error:
        fault = str(error)[:400]
    return (DIFFERENT, f"{' '.join(flags[4:])}\n{done.stdout}{fault}") if fault else (SAME, "")


def difference(sql: str, original: engines.Result, written: engines.Result) -> str | None:
    if original.types != written.types:
        return f"the types {written.types} in place of {original.types}"
    for wanted, found in zip(original.names, written.names, strict=True):
        # An engine names an expression without an alias after its text, which has moved.
        if wanted != found and (re.fullmatch(r"\w+", wanted) or re.search(quoted(wanted), sql)):
            return f"the column {found} in place of {wanted}"
    if sql.endswith("-- in order") and not rows.in_same_order(original.rows, written.rows):
        return "the rows are in another order"
    return rows.difference(original.rows, written.rows)


def quoted(name: str) -> str:
    return f'[`"]{re.escape(name)}[`"]'
