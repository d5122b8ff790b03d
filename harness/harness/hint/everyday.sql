-- Jobs as people write them for Spark, over TPC-H's tables. A statement ends with `;` at the end of a line.

-- star:
SELECT * FROM orders o JOIN lineitem l ON l.l_orderkey = o.o_orderkey WHERE o.o_orderdate = '1995-06-17'

-- star-of-three:
select *
from lineitem
join orders on l_orderkey = o_orderkey
join customer on c_custkey = o_custkey
where c_acctbal > 9950

-- star-of-one-table:
SELECT c.*, l.l_quantity
FROM lineitem l                                 -- the facts
-- the order has the customer
JOIN orders o   ON o.o_orderkey = l.l_orderkey
JOIN customer c ON c.c_custkey = o.o_custkey    /* a few of them */
WHERE c.c_acctbal > 9950

-- using:
WITH o AS (SELECT o_orderkey AS id, o_clerk FROM orders WHERE o_totalprice > 400000),
     l AS (SELECT l_orderkey AS id, l_tax, l_comment FROM lineitem)
SELECT * FROM l JOIN o USING (id)

-- left-lookup:
SELECT o.o_orderpriority, count(*) AS n, count(l.l_orderkey) AS late
FROM orders o
LEFT OUTER JOIN lineitem l ON l.l_orderkey = o.o_orderkey AND l.l_shipdate > '1998-11-01'
GROUP BY ALL

-- left-made-inner:
SELECT l_shipmode, sum(l_quantity) FROM lineitem LEFT JOIN orders ON l_orderkey = o_orderkey
WHERE o_orderdate < '1992-02-01' GROUP BY 1

-- right:
SELECT l_returnflag, count(o_clerk)
FROM (SELECT * FROM orders WHERE o_totalprice > 400000) big RIGHT JOIN lineitem ON l_orderkey = o_orderkey
GROUP BY 1

-- full:
SELECT count(*), count(o_clerk)
FROM (SELECT * FROM orders WHERE o_totalprice > 400000) big FULL JOIN lineitem ON l_orderkey = o_orderkey

-- anti:
SELECT count(*), max(o_comment) FROM orders
LEFT ANTI JOIN lineitem bad ON bad.l_orderkey = o_orderkey AND bad.l_shipdate > '1998-11-01'

-- in:
SELECT sum(l_extendedprice) FROM lineitem
WHERE l_orderkey IN (SELECT o_orderkey FROM orders WHERE o_orderdate < '1992-03-01')

-- not-in:
SELECT count(*) FROM orders WHERE o_orderkey NOT IN (SELECT l_orderkey FROM lineitem WHERE l_shipdate > '1998-11-01')

-- exists-or:
SELECT count(*) FROM orders
WHERE o_orderstatus = 'P'
   OR EXISTS (SELECT 1 FROM lineitem WHERE l_orderkey = o_orderkey AND l_shipdate > '1998-11-01')

-- scalar:
SELECT count(*), max(l_comment) FROM lineitem JOIN orders ON l_orderkey = o_orderkey
WHERE o_orderdate < '1992-03-01' AND l_quantity > (SELECT avg(l_quantity) FROM lineitem)

-- variables:
SET first_day=1998-07-01;
SET source=orders;
SELECT o.o_clerk, sum(l.l_tax) AS tax
FROM lineitem l JOIN ${source} o ON o.o_orderkey = l.l_orderkey
WHERE o.o_orderdate >= '${first_day}'
GROUP BY o.o_clerk

-- view-read-twice:
CREATE OR REPLACE TEMPORARY VIEW recent AS
SELECT o_custkey, l_extendedprice AS price FROM lineitem JOIN orders ON l_orderkey = o_orderkey
WHERE o_orderdate >= '1998-07-01';
SELECT 'sum' AS what, sum(price) AS value FROM recent UNION ALL SELECT 'max', max(price) FROM recent

-- create-and-insert:
DROP TABLE IF EXISTS mart;
CREATE TABLE mart (clerk STRING, revenue DECIMAL(20, 2), flag STRING) USING parquet PARTITIONED BY (flag);
INSERT OVERWRITE TABLE mart PARTITION (flag = 'R')
SELECT o_clerk, sum(l_extendedprice)
FROM lineitem INNER JOIN orders ON o_orderkey = l_orderkey
WHERE o_orderdate BETWEEN '1994-01-01' AND '1994-01-31' AND l_returnflag = 'R'
GROUP BY o_clerk;
SELECT * FROM mart

-- partition-pruning:
DROP TABLE IF EXISTS by_line;
CREATE TABLE by_line USING parquet PARTITIONED BY (l_linenumber) AS
SELECT l_orderkey, l_comment, l_linenumber FROM lineitem;
SELECT count(*), max(l_comment)
FROM by_line
JOIN nation ON n_nationkey = l_linenumber
JOIN orders ON o_orderkey = l_orderkey
WHERE n_name = 'BRAZIL' AND o_orderdate < '1992-03-01'

-- wrong-hint:
SELECT /*+ BROADCAST(l), COALESCE(1) */ o_orderpriority, max(l_comment)
FROM lineitem l JOIN orders o ON l_orderkey = o_orderkey WHERE o_orderdate < '1992-03-01' GROUP BY 1

-- needless-merge:
SELECT /*+ MERGE(s) */ s_nationkey, sum(l_quantity) FROM lineitem JOIN supplier s ON l_suppkey = s_suppkey GROUP BY 1

-- window:
SELECT * FROM (
  SELECT o_custkey, l_extendedprice,
         rank() OVER (PARTITION BY o_custkey ORDER BY l_extendedprice DESC) AS place
  FROM lineitem JOIN orders ON l_orderkey = o_orderkey
  WHERE o_orderdate < '1992-02-01'
) ranked WHERE place = 1

-- lateral-view:
SELECT word, count(*) AS n
FROM lineitem JOIN orders ON l_orderkey = o_orderkey
LATERAL VIEW explode(split(l_shipinstruct, ' ')) words AS word
WHERE o_orderdate < '1992-02-01'
GROUP BY word

-- nested-values:
SELECT o_orderkey, sort_array(collect_list(struct(l_linenumber, l_shipdate))) AS lines,
       transform(array(max(l_tax), min(l_tax)), tax -> tax * 100) AS percents
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate = DATE '1996-01-02'
GROUP BY o_orderkey

-- pivot:
SELECT * FROM (
  SELECT l_shipmode, o_orderstatus, l_quantity FROM lineitem JOIN orders ON l_orderkey = o_orderkey
  WHERE o_totalprice > 400000
) PIVOT (sum(l_quantity) FOR o_orderstatus IN ('F', 'O'))

-- quoted-names:
SELECT `Big Orders`.o_clerk AS `Clerk`, count(DISTINCT `order`.l_partkey) AS `Parts`
FROM lineitem AS `order`
JOIN orders AS `Big Orders` ON `Big Orders`.o_orderkey <=> `order`.l_orderkey
WHERE `Big Orders`.o_totalprice > 450000
GROUP BY 1

-- self-join:
SELECT count(*), max(orders.o_comment)
FROM orders JOIN orders first_week ON first_week.o_custkey = orders.o_custkey
WHERE first_week.o_orderdate < '1992-01-08' AND orders.o_orderdate > first_week.o_orderdate

-- commas:
select n_name, sum(l_extendedprice)
from lineitem
   , part
   , nation
   , orders
   , customer
where l_partkey = p_partkey and l_orderkey = o_orderkey and o_custkey = c_custkey and c_nationkey = n_nationkey
  and n_name = 'PERU' and o_orderdate < '1992-06-01'
group by n_name

-- guard:
SELECT count(*), max(o_comment)
FROM lineitem
JOIN part ON p_partkey = l_partkey AND p_size = l_linenumber + 10
JOIN orders ON o_orderkey = l_orderkey AND o_totalprice / (p_size - 1) > 40000
WHERE o_orderdate < '1994-01-01'

-- aggregated-side:
SELECT count(*), max(l_comment)
FROM lineitem l
JOIN (SELECT l_suppkey, avg(l_quantity) AS usual FROM lineitem GROUP BY l_suppkey) s
  ON s.l_suppkey = l.l_suppkey AND l.l_quantity > 1.9 * s.usual

-- union-of-facts:
SELECT kind, count(*)
FROM (SELECT l_orderkey AS id, l_shipmode AS kind FROM lineitem
      UNION ALL SELECT o_orderkey, o_orderpriority FROM orders) facts
JOIN orders o ON o.o_orderkey = facts.id
WHERE o.o_orderdate < '1992-02-01'
GROUP BY ROLLUP (kind)

-- computed-key:
SELECT count(*), max(l_comment)
FROM lineitem JOIN orders ON concat('#', l_orderkey) = concat('#', o_orderkey) AND o_orderdate < '1992-02-01'
