SELECT k, s, grouping(k), sum(x) FROM a GROUP BY ROLLUP (k, s) HAVING k > 1 ORDER BY 1 DESC LIMIT 5 OFFSET 2; SELECT k, count(DISTINCT x), count(DISTINCT s, k), avg(x) FROM b GROUP BY k
