SELECT c.region, sum(o.total) FROM orders o JOIN users u ON o.user_id = u.user_id JOIN countries c ON u.country_id = c.country_id
WHERE c.is_rich AND u.tier = 'gold' GROUP BY c.region;

SELECT k.department, sum(i.quantity) FROM items i JOIN products p ON i.product_id = p.product_id
JOIN categories k ON p.category_id = k.category_id WHERE p.price < 20 AND NOT p.is_retired GROUP BY k.department;

SELECT d.month, count(*) FROM orders o JOIN calendar d ON o.day_id = d.day_id JOIN items i ON o.order_id = i.order_id
WHERE d.year = 2019 AND o.channel = 'app' GROUP BY d.month;

SELECT u.city, count(*) FROM users u JOIN orders o ON u.user_id = o.user_id JOIN calendar d ON o.day_id = d.day_id
WHERE u.country_id = 7 AND u.language = 'language 7' AND d.year = 2024 AND d.month = 12 AND o.status = 'open' GROUP BY u.city;

SELECT r.reason, count(*) FROM items i JOIN returns r ON i.order_id = r.order_id AND i.line = r.line
JOIN products p ON i.product_id = p.product_id JOIN sellers s ON p.seller_id = s.seller_id
WHERE s.is_verified AND i.quantity >= 10 GROUP BY r.reason;

SELECT c.campaign, sum(o.total) FROM coupons c JOIN orders o ON c.coupon_id = o.coupon_id JOIN users u ON o.user_id = u.user_id
WHERE c.percent >= 40 AND u.age BETWEEN 18 AND 25 GROUP BY c.campaign;

SELECT p.brand, avg(v.stars) FROM reviews v JOIN products p ON v.product_id = p.product_id JOIN users u ON v.user_id = u.user_id
WHERE u.joined < '2016-01-01' AND p.colour IS NOT NULL GROUP BY p.brand;

SELECT count(*) FROM returns r JOIN reviews v ON r.product_id = v.product_id JOIN products p ON v.product_id = p.product_id
WHERE v.stars = 1 AND r.reason = 'reason 3' AND p.price > 100;

SELECT count(*) FROM follows f JOIN sellers s ON f.seller_id = s.seller_id JOIN users u ON f.user_id = u.user_id
JOIN countries c ON s.country_id = c.country_id WHERE u.country_id = s.country_id AND c.region = 'region 1' AND s.rating > 4.5;

SELECT u.tier, count(*) FROM orders o JOIN users u ON o.user_id = u.user_id JOIN reviews v ON v.user_id = u.user_id
WHERE o.status = 'cancelled' AND v.stars <= 2 GROUP BY u.tier;

SELECT c.name, count(*) FROM users u JOIN countries c ON u.country_id = c.country_id
WHERE u.joined >= '2023-01-01' AND NOT EXISTS (SELECT 1 FROM orders o WHERE o.user_id = u.user_id) GROUP BY c.name;

SELECT u.language, count(*) FROM users u
JOIN (SELECT user_id, sum(total) AS spent FROM orders WHERE channel = 'web' GROUP BY user_id) b ON u.user_id = b.user_id
JOIN countries c ON u.country_id = c.country_id WHERE b.spent > 500 AND c.region <> 'region 1' GROUP BY u.language;

SELECT d.week, count(*) FROM items i JOIN orders o ON i.order_id = o.order_id JOIN calendar d ON i.shipped_id = d.day_id
JOIN products p ON i.product_id = p.product_id JOIN categories k ON p.category_id = k.category_id
WHERE d.day BETWEEN DATE '2022-03-01' AND DATE '2022-04-15' AND k.department = 'department 9' AND o.total > 50 GROUP BY d.week;

SELECT p.category_id, count(*) FROM items i LEFT JOIN returns r ON i.order_id = r.order_id AND i.line = r.line
JOIN products p ON i.product_id = p.product_id WHERE r.order_id IS NULL AND p.brand IN ('brand 1-1', 'brand 2-1', 'brand 40-3')
GROUP BY p.category_id;

SELECT s.country_id, sum(i.quantity) FROM users u JOIN orders o ON u.user_id = o.user_id JOIN items i ON o.order_id = i.order_id
JOIN products p ON i.product_id = p.product_id JOIN sellers s ON p.seller_id = s.seller_id JOIN calendar d ON o.day_id = d.day_id
WHERE u.tier = 'silver' AND u.age IS NULL AND d.weekday = 'Sunday' AND s.country_id > 20 GROUP BY s.country_id;

SELECT count(*) FROM items a JOIN items b ON a.order_id = b.order_id JOIN products p ON a.product_id = p.product_id
JOIN products q ON b.product_id = q.product_id WHERE a.line < b.line AND p.category_id = 3 AND q.price > 1000;

SELECT count(*) FROM orders o JOIN users u ON o.user_id = u.user_id JOIN coupons c ON o.coupon_id = c.coupon_id
WHERE (u.tier = 'gold' AND o.total > 100) OR (u.tier = 'free' AND c.percent = 50 AND o.channel = 'phone');

SELECT k.name, count(*) FROM products p JOIN categories k ON p.category_id = k.category_id JOIN sellers s ON p.seller_id = s.seller_id
WHERE s.rating IS NULL AND p.product_id IN (SELECT product_id FROM reviews WHERE stars = 1) GROUP BY k.name;

SELECT count(*) FROM follows f JOIN products p ON f.seller_id = p.seller_id JOIN users u ON f.user_id = u.user_id
WHERE u.city = 'city 12-1' AND p.colour = 'colour 9' AND p.is_retired;

SELECT d.year, count(*) FROM returns r JOIN orders o ON r.order_id = o.order_id JOIN calendar d ON r.day_id = d.day_id
JOIN users u ON o.user_id = u.user_id WHERE d.year >= 2023 AND o.channel = 'web' AND u.joined >= '2020-06-01' GROUP BY d.year;

SELECT count(*) FROM reviews v JOIN orders o ON v.user_id = o.user_id JOIN items i ON o.order_id = i.order_id AND v.product_id = i.product_id
WHERE v.stars = 5 AND o.status = 'open';

SELECT c.region, count(*) FROM (SELECT product_id, count(*) AS sold FROM items GROUP BY product_id) t
JOIN products p ON t.product_id = p.product_id JOIN sellers s ON p.seller_id = s.seller_id
JOIN countries c ON s.country_id = c.country_id WHERE t.sold > 100 GROUP BY c.region;
