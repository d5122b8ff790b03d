"""Queries that each have one kind of fault, and the tables that they read."""

from dataclasses import dataclass

TABLES = {
    # Nine sales in ten have the same `buyer`.
    "sales": """
        SELECT id AS sale, id * 7919 % 2000000 AS customer, id % 1000 AS store, id % 97 AS amount,
               IF(id % 10 < 9, 0, id % 2000000) AS buyer
        FROM range(0, 4000000, 1, 8)""",
    "customers": """
        SELECT id AS c_id, md5(string(id)) AS c_name, id % 1000 AS c_town
        FROM range(0, 2000000, 1, 4)""",
    "stores": "SELECT id AS s_id, id % 100 AS s_region FROM range(0, 1000, 1, 1)",
    "offers": "SELECT id % 1000 AS o_store, id % 7 AS o_discount FROM range(0, 40000, 1, 1)",
}


@dataclass(frozen=True)
class Fault:
    """A query, and the finding that its review must open with."""

    name: str
    code: str
    # The tables below the join at fault.
    tables: set[str]
    query: str
    settings: tuple[str, ...] = ()
    fails: bool = False
    # The query as the advice says to write it, where that is no text to paste.
    rewritten: str | None = None


TOTALS = "SELECT sum(amount), max(c_name) FROM sales JOIN customers"

FAULTS = [
    Fault(
        "needless shuffle",
        "wrong_mode",
        {"sales", "stores"},
        "SELECT sum(amount * s_region) FROM sales JOIN stores ON store = s_id",
        ("SET spark.sql.autoBroadcastJoinThreshold=-1",),
    ),
    Fault(
        "late broadcast",
        "wrong_mode",
        {"sales", "customers"},
        f"{TOTALS} ON customer = c_id WHERE c_town < 5",
    ),
    Fault(
        "failed broadcast",
        "wrong_mode",
        {"sales", "customers"},
        f"{TOTALS} ON customer = c_id".replace("SELECT", "SELECT /*+ BROADCAST(customers) */"),
        ("SET spark.sql.maxBroadcastTableSize=64m",),
        fails=True,
    ),
    Fault(
        "wrong side",
        "wrong_side",
        {"sales", "stores"},
        "SELECT /*+ BROADCAST(sales) */ sum(amount * s_region) FROM sales JOIN stores"
        " ON store = s_id",
    ),
    Fault(
        "join order",
        "join_order",
        {"sales", "customers"},
        f"{TOTALS} ON customer = c_id JOIN stores ON store = s_id WHERE s_region = 7",
    ),
    Fault("skew", "skew", {"sales", "customers"}, f"{TOTALS} ON buyer = c_id WHERE sale >= 0"),
    Fault(
        "spill",
        "spill",
        {"sales", "customers"},
        f"{TOTALS} ON customer = c_id",
        ("SET spark.sql.shuffle.partitions=1",),
    ),
    Fault(
        "nested loop",
        "nested_loop",
        {"sales", "stores"},
        "SELECT sum(amount) FROM sales JOIN stores ON store = s_id OR customer = s_id"
        " WHERE sale < 400000",
        rewritten="""
            SELECT sum(amount) FROM (
                SELECT sale, amount FROM sales JOIN stores ON store = s_id
                UNION ALL
                SELECT sale, amount FROM sales JOIN stores ON customer = s_id AND store <> s_id
            ) WHERE sale < 400000""",
    ),
    # Only its author knows whether those rows are meant, so it has no fix.
    Fault(
        "exploding join",
        "exploding_join",
        {"sales", "offers"},
        "SELECT sum(amount * o_discount) FROM sales JOIN offers ON store = o_store",
    ),
]
