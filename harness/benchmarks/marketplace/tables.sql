-- A marketplace whose data breaks the assumptions that TPC-H and TPC-DS mostly keep: foreign keys follow
-- Zipf's law, columns depend on each other and on their key, and many are NULL. `scale` is set by the harness.
CREATE MACRO n(rows) AS greatest(1, (rows * getvariable('scale'))::BIGINT);
CREATE MACRO u(i, salt) AS (md5_number_lower(i || salt) % 1000000007) / 1000000007;
CREATE MACRO pick(i, salt, size) AS 1 + floor(u(i, salt) * size)::INTEGER;
-- Rank r has a share of about 1 / r, or of 1 / r^0.7.
CREATE MACRO zipf(i, salt, size) AS floor(pow(size + 1, u(i, salt)))::INTEGER;
CREATE MACRO mild(i, salt, size) AS floor(pow(1 + u(i, salt) * (pow(size + 1, 0.3) - 1), 1 / 0.3))::INTEGER;
-- Scatters ranks, so that the common keys are not the low ones.
CREATE MACRO scatter(rank, size) AS (1 + rank::BIGINT * 7919 % size)::INTEGER;

CREATE TABLE calendar AS
SELECT i::INTEGER AS day_id, day, year(day)::INTEGER AS year, month(day)::INTEGER AS month,
       (i // 7)::INTEGER AS week, dayname(day) AS weekday
FROM (SELECT i, DATE '1970-01-01' + i::INTEGER AS day FROM range(36500) t(i));

CREATE TABLE countries AS
SELECT i::INTEGER AS country_id, 'country ' || i AS name, 'region ' || zipf(i, 'region', 8) AS region,
       i <= 20 OR u(i, 'rich') < 0.1 AS is_rich
FROM range(1, 201) t(i);

CREATE TABLE categories AS
SELECT i::INTEGER AS category_id, 'category ' || i AS name, 'department ' || (1 + i // 25) AS department
FROM range(1, 301) t(i);

CREATE TABLE users AS
SELECT i::INTEGER AS user_id, country_id,
       'city ' || country_id || '-' || zipf(i, 'city', 40) AS city,
       CASE WHEN u(i, 'abroad') < 0.9 THEN 'language ' || country_id % 30 ELSE 'language 1' END AS language,
       CASE WHEN u(i, 'tier') < 0.6 * pow(i, -0.25) THEN 'gold' WHEN u(i, 'tier') < 0.25 THEN 'silver' ELSE 'free' END AS tier,
       CASE WHEN u(i, 'shy') > 0.35 THEN (18 + 60 * pow(u(i, 'age'), 2))::INTEGER END AS age,
       strftime(DATE '2015-01-01' + (3400 * i / n(300000) + 120 * u(i, 'late'))::INTEGER, '%Y-%m-%d') AS joined
FROM (SELECT i, zipf(i, 'country', 200) AS country_id FROM range(1, n(300000) + 1) t(i));

CREATE TABLE sellers AS
SELECT i::INTEGER AS seller_id, zipf(i, 'home', 200) AS country_id,
       i <= n(20000) / 50 OR u(i, 'verified') < 0.05 AS is_verified,
       CASE WHEN u(i, 'rated') > 0.3 THEN round(5 - 4 * pow(u(i, 'rating'), 3), 1) END AS rating
FROM range(1, n(20000) + 1) t(i);

CREATE TABLE products AS
SELECT i::INTEGER AS product_id, category_id, zipf(i, 'seller', n(20000)) AS seller_id,
       'brand ' || category_id || '-' || zipf(i, 'brand', 12) AS brand,
       round(category_id * exp(3 * u(i, 'price')) / 2, 2)::DECIMAL(9, 2) AS price,
       CASE WHEN u(i, 'plain') > 0.5 THEN 'colour ' || zipf(i, 'colour', 16) END AS colour,
       u(i, 'retired') < 0.4 AS is_retired
FROM (SELECT i, mild(i, 'category', 300) AS category_id FROM range(1, n(100000) + 1) t(i));

CREATE TABLE coupons AS
SELECT i::INTEGER AS coupon_id, 5 * pick(i, 'percent', 10) AS percent, 'campaign ' || (1 + i // 100) AS campaign
FROM range(1, 5001) t(i);

-- Orders grow more frequent over six years, and only recent ones are still open.
CREATE TABLE orders AS
SELECT i AS order_id, mild(i, 'user', n(300000)) AS user_id, day_id,
       CASE WHEN day_id > 20050 AND u(i, 'open') < 0.8 THEN 'open' WHEN u(i, 'open') > 0.97 THEN 'cancelled' ELSE 'done' END AS status,
       CASE WHEN u(i, 'app') < (day_id - 17897) / 2500 THEN 'app' WHEN u(i, 'app') < 0.98 THEN 'web' ELSE 'phone' END AS channel,
       CASE WHEN u(i, 'full price') < 0.2 THEN scatter(zipf(i, 'coupon', 5000), 5000) END AS coupon_id,
       round(exp(2 + 4 * u(i, 'total') * u(i, 'spend')), 2)::DECIMAL(9, 2) AS total
FROM (SELECT i, (17897 + 2191 * sqrt(i / n(1000000)))::INTEGER AS day_id FROM range(1, n(1000000) + 1) t(i));

CREATE TABLE items AS
SELECT order_id, line::INTEGER AS line, scatter(zipf(order_id * 16 + line, 'product', n(100000)), n(100000)) AS product_id,
       zipf(order_id * 16 + line, 'quantity', 20) AS quantity, day_id + zipf(order_id * 16 + line, 'delay', 30) AS shipped_id
FROM orders, range(1, zipf(order_id, 'lines', 8) + 1) t(line)
ORDER BY order_id, line;

CREATE TABLE returns AS
SELECT order_id, line, product_id, shipped_id + pick(order_id, 'kept', 30) AS day_id,
       CASE WHEN u(order_id, 'silent') > 0.4 THEN 'reason ' || zipf(order_id, 'reason', 12) END AS reason
FROM items
WHERE u(order_id * 16 + line, 'returned') < 0.02 + 0.01 * quantity
ORDER BY order_id, line;

CREATE TABLE reviews AS
SELECT i AS review_id, scatter(mild(i, 'reviewed', n(100000)), n(100000)) AS product_id,
       CASE WHEN u(i, 'anonymous') > 0.25 THEN mild(i, 'reviewer', n(300000)) END AS user_id,
       6 - zipf(i, 'stars', 5) AS stars, (17897 + 2191 * sqrt(u(i, 'written')))::INTEGER AS day_id
FROM range(1, n(300000) + 1) t(i);

CREATE TABLE follows AS
SELECT DISTINCT pick(i, 'follower', n(300000)) AS user_id, zipf(i, 'followed', n(20000)) AS seller_id
FROM range(n(400000)) t(i)
ORDER BY ALL;
