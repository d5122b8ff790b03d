"""Random filtered joins over the tables of benchmarks/forum, and a quick way to count their rows.

A query has 2 to 7 tables. Each joins on a user's id or on a post's, and one may join on both, so
there are stars and chains, with or without the table that holds the key.
"""

import functools
import random
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

QUERIES = 300

# For each id, the columns that hold it.
IDS = {
    "user": {
        "users": ["id"],
        "posts": ["owner_id"],
        "comments": ["user_id"],
        "votes": ["user_id"],
        "revisions": ["user_id"],
        "badges": ["user_id"],
    },
    "post": {
        "posts": ["id"],
        "comments": ["post_id"],
        "votes": ["post_id"],
        "revisions": ["post_id"],
        "links": ["post_id", "related_id"],
    },
}

# The constants that each column is compared with. Every table also has `created`.
RANGES = {
    "users": {
        "reputation": [1, 11, 101, 300, 1000, 5000],
        "views": [0, 2, 10, 40, 200],
        "up_votes": [0, 1, 10, 50, 150],
        "down_votes": [0, 1, 3, 10],
    },
    "posts": {
        "score": [-1, 0, 2, 5, 15, 40],
        "views": [100, 500, 2000, 8000],
        "comment_count": [0, 1, 3, 8, 15],
        "bookmarks": [1, 2, 5, 15],
    },
    "comments": {"score": [0, 1, 2]},
}
KINDS = {"posts": [1, 2], "votes": [2, 2, 3, 5], "revisions": [1, 2, 3, 4, 5], "links": [1, 1, 3]}


@dataclass(frozen=True)
class Join:
    """Each table's filters, and for each id the column on which each table joins."""

    filters: dict[str, list[str]]
    classes: list[dict[str, str]]

    def sql(self) -> str:
        filters = [condition for some in self.filters.values() for condition in some]
        conditions = " AND ".join([*self._equalities(self.filters), *filters])
        return f"SELECT count(*) FROM {', '.join(self.filters)} WHERE {conditions};\n"

    def counting(self, tables: Collection[str]) -> str:
        """Counts the join of some tables by multiplying counts, as it may have billions of rows."""

        def grouped(table: str) -> str:
            keys = [it[table] for it in self.classes if table in it and len(it.keys() & tables) > 1]
            outputs = ", ".join([*keys, "count(*)::HUGEINT AS n"])
            conditions = " AND ".join(["true", *self.filters[table]])
            return f"(SELECT {outputs} FROM {table} WHERE {conditions} GROUP BY ALL) {table}"

        product = " * ".join(f"{table}.n" for table in tables)
        conditions = " AND ".join(["true", *self._equalities(tables)])
        sources = ", ".join(map(grouped, tables))
        return f"SELECT coalesce(sum({product}), 0) FROM {sources} WHERE {conditions}"

    def _equalities(self, tables: Collection[str]) -> list[str]:
        classes = ([f"{t}.{c}" for t, c in it.items() if t in tables] for it in self.classes)
        return [f"{a} = {b}" for columns in classes for a, b in pairwise(columns)]


@functools.cache
def joins() -> list[Join]:
    rng = random.Random(0)
    return [_join(rng) for _ in range(QUERIES)]


def _join(rng: random.Random) -> Join:
    first, second = rng.sample(list(IDS.values()), 2)
    tables = rng.sample(list(first), rng.randint(2, 4))
    classes = [{table: rng.choice(first[table]) for table in tables}]
    both = [table for table in tables if table in second]
    others = [table for table in second if table not in tables]
    if both and others and rng.random() < 0.6:
        more = rng.sample(others, rng.randint(1, min(len(others), 3)))
        classes.append({table: rng.choice(second[table]) for table in [rng.choice(both), *more]})
        tables += more
    names_voter = any(it.get("votes") == "user_id" for it in classes)
    return Join({table: _filters(rng, table, names_voter) for table in tables}, classes)


def _filters(rng: random.Random, table: str, names_voter: bool) -> list[str]:
    """Filters that seldom contradict each other or the join, so that few results are empty."""
    filters = []
    for column, constants in RANGES.get(table, {}).items():
        if rng.random() < 0.25:
            choices = {"<=": constants[1:], ">=": constants[:3], "=": constants[:2]}
            operator = rng.choice(["<=", "<=", "<=", ">=", ">=", ">=", "="])
            if operator != "=" or column != "views":
                filters.append(f"{table}.{column} {operator} {rng.choice(choices[operator])}")
    if table in KINDS and rng.random() < 0.3:
        kinds = [5, 5, 8] if table == "votes" and names_voter else KINDS[table]
        only_questions = table == "posts" and any("views" in f or "book" in f for f in filters)
        filters.append(f"{table}.kind = {1 if only_questions else rng.choice(kinds)}")
    for operator, start, direction in [(">=", 0, 1), ("<=", 1500, -1)]:
        if rng.random() < 0.3:
            days = start + direction * 600 * rng.random() ** 2
            moment = datetime(2020, 1, 1) + timedelta(days)
            filters.append(f"{table}.created {operator} '{moment:%Y-%m-%d %H:%M:%S}'")
    return filters
