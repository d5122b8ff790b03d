-- The join with date_dim tells the scan of store_sales which partitions to read.
SELECT s_store_name, sum(ss_net_profit)
FROM store_sales
JOIN date_dim ON ss_sold_date_sk = d_date_sk
JOIN store ON ss_store_sk = s_store_sk
WHERE d_year = 2000
GROUP BY s_store_name
