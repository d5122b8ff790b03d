"""Random joins along TPC-H's foreign keys, in any order and of any kind."""

import random

KEYS = [
    ("lineitem", "orders", "l_orderkey = o_orderkey"),
    ("lineitem", "part", "l_partkey = p_partkey"),
    ("lineitem", "supplier", "l_suppkey = s_suppkey"),
    ("lineitem", "partsupp", "l_partkey = ps_partkey AND l_suppkey = ps_suppkey"),
    ("orders", "customer", "o_custkey = c_custkey"),
    ("customer", "nation", "c_nationkey = n_nationkey"),
    ("nation", "region", "n_regionkey = r_regionkey"),
]
FILTERS = {
    "lineitem": ["l_shipdate > DATE '1998-10-01'", "l_shipmode = 'AIR' AND l_quantity < 3"],
    "orders": ["o_orderdate < DATE '1992-03-01'", "o_clerk LIKE '%007'", "o_totalprice > 400000"],
    "part": ["p_brand = 'Brand#23'", "p_size IN (1, 2)"],
    "supplier": ["s_acctbal < 0"],
    "partsupp": ["ps_availqty < 100"],
    "customer": ["c_mktsegment = 'MACHINERY'", "c_acctbal > 9900"],
    "nation": ["n_name = 'PERU'"],
    "region": ["r_name = 'ASIA'"],
}
VALUES = {
    "lineitem": ["l_extendedprice * (1 - l_discount)", "l_receiptdate", "l_comment"],
    "orders": ["o_orderdate", "CAST(o_totalprice AS DOUBLE)", "o_comment"],
    "part": ["p_name", "split(p_type, ' ')"],
    "supplier": ["named_struct('name', s_name, 'balance', s_acctbal)"],
    "partsupp": ["ps_supplycost"],
    "customer": ["c_name", "c_acctbal"],
    "nation": ["n_name"],
    "region": ["r_name"],
}
KINDS = [*["JOIN"] * 8, "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "LEFT SEMI JOIN", "LEFT ANTI JOIN"]
KINDS += ["EXISTS", "NOT EXISTS"]


def query(rng: random.Random) -> str:
    """Its one row has a count and a checksum of all joined rows."""
    visible = [rng.choice(["lineitem", "orders", "customer", "part"])]
    used, has_commas = set(visible), rng.random() < 0.25
    joins, terms = [], []
    for _ in range(rng.randint(1, 4)):
        ends = [(a, b, on) for x, y, on in KEYS for a, b in [(x, y), (y, x)]]
        choices = [(new, on) for old, new, on in ends if old in visible and new not in used]
        if not choices:
            break
        (table, on), kind = rng.choice(choices), rng.choice(KINDS)
        used.add(table)
        own_filter = f" AND {rng.choice(FILTERS[table])}" if rng.random() < 0.6 else ""
        if "EXISTS" in kind:
            terms.append(f"{kind} (SELECT 1 FROM {table} WHERE {on}{own_filter})")
        elif has_commas:
            visible.append(table)
            terms.append(on + own_filter)
        else:
            visible += [] if "SEMI" in kind or "ANTI" in kind else [table]
            joins.append(f"{kind} {table} ON {on}{own_filter}")
    terms += [rng.choice(FILTERS[visible[0]])] if rng.random() < 0.4 else []
    tables = ", ".join(rng.sample(visible, len(visible))) if has_commas else visible[0]
    values = ", ".join(rng.choice(VALUES[table]) for table in visible)
    where = [f"WHERE {' AND '.join(terms)}"] if terms else []
    return "\n".join([f"SELECT count(*), sum(hash({values}))", f"FROM {tables}", *joins, *where])
