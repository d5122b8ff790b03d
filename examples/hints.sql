-- One join three times: as the planner likes, under an option, and as hints dictate. Catalog: retail.json.
SELECT count(*) FROM orders JOIN customers USING (customer_id);

SET broadcast_bytes_limit=100mb;
SELECT count(*) FROM orders JOIN customers USING (customer_id);

SELECT STRAIGHT_JOIN count(*) FROM orders JOIN /* +BROADCAST */ customers USING (customer_id);
