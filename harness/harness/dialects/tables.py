"""A few rows of every common type, with NULLs, zeros, duplicates and the ends of months."""

from pathlib import Path

import duckdb

FLAT = """
SELECT i::INT AS id, nullif((i * {step}) % 7, 6)::INT AS k,
       nullif((i * 3 + {step}) % 11 - 2, 8)::INT AS v, (i % 5 * 3000000000)::BIGINT AS w,
       ['1', '2', '02', 'x', 'a_b', 'A%b', ' pad ', '', NULL, 'it''s', 'a\\d', '2020-01-31', 'é']
           [(i * {step}) % 13 + 1] AS s,
       DATE '2020-01-29' + nullif((i * {step}) % 9, 7)::INT * (1 + i % 2 * 9)::INT AS d,
       TIMESTAMP '2020-01-31' + INTERVAL 8 HOUR * nullif((i * {step}) % 8, 5) AS ts,
       (nullif(i % 9, 4) * 1.25 - 2.5)::DECIMAL(9, 2) AS m,
       (nullif((i * {step}) % 10, 3) / 4 - 0.5)::DOUBLE AS f, (i % 4 / 10)::FLOAT AS r,
       nullif(i % 3, 2) = 1 AS flag
FROM range({rows}) t(i)"""

NESTED = """
SELECT i::INT AS id, nullif(i % 5, 4)::INT AS k,
       CASE WHEN i <> 7 THEN range(i % 4)::INT[] END AS xs,
       ['x', 'a_b', '1'][:i % 3 + 1] AS tags, MAP {'p': (i % 3)::INT, 'q': 1} AS mp,
       {'x': (i % 4)::INT, 'y': 'y' || i % 2} AS st,
       [{'sku': 's' || i % 3, 'qty': (i % 2)::INT}, {'sku': 'x', 'qty': 2}] AS items,
       '{"p": ' || i % 3 || ', "q": {"r": "x"}}' AS js
FROM range(12) t(i)"""

TABLES = {
    "a": FLAT.format(rows=40, step=1),
    "b": FLAT.format(rows=25, step=2),
    "c": FLAT.format(rows=14, step=5),
    "n": NESTED,
}


def write(folder: Path) -> dict[str, Path]:
    """Writes one Parquet file for each table."""
    files = {name: folder / f"{name}.parquet" for name in TABLES}
    with duckdb.connect() as connection:
        for name, file in files.items():
            connection.sql(TABLES[name]).write_parquet(str(file))
    return files
