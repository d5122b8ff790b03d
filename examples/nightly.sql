-- A Spark job with a variable, a table that it makes itself, and an INSERT. Catalog: retail.json.
CREATE TABLE refunds AS
SELECT order_id, sum(refund) AS refund FROM returns GROUP BY order_id;

INSERT OVERWRITE TABLE daily_returns PARTITION (day = '${day}')
SELECT c.segment, sum(r.refund) AS refunded
FROM refunds r
JOIN orders o ON r.order_id = o.order_id
JOIN customers c ON o.customer_id = c.customer_id
GROUP BY c.segment;
