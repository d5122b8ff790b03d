-- Sales above their product's average that were never returned. Each subquery becomes a join.
-- Catalog: retail.json.
SELECT s.store_id, count(*) AS sales
FROM sales s
WHERE s.amount > (SELECT avg(amount) FROM sales WHERE product_id = s.product_id)
  AND NOT EXISTS (SELECT 1 FROM returns r WHERE r.order_id = s.order_id)
GROUP BY s.store_id;
