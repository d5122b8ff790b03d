-- One customer's refunds, as a job for Spark. Catalog: retail.json.
INSERT OVERWRITE TABLE refunds PARTITION (day = '${day}')
SELECT s.product_id, sum(r.refund) AS refund
FROM sales s
JOIN returns r ON r.order_id = s.order_id  -- one sale in ten
JOIN customers c ON c.customer_id = s.customer_id
WHERE c.name = '${customer}'
GROUP BY s.product_id;
