-- What the shop's application and its payment provider would have loaded: 90 days of trade, up to the end of today.
-- Values come from hashes of the ids, so every load makes the same shop.
SET LOCAL TimeZone = 'UTC';
CREATE SCHEMA raw;

CREATE FUNCTION pg_temp.chance(id bigint, salt int) RETURNS float8
LANGUAGE sql IMMUTABLE RETURN (hashint8extended(id, salt) & 1048575) / 1048576.0::float8;

CREATE TABLE raw.customers AS
SELECT
  id,
  'customer' || id || '@example.com' AS email,
  (ARRAY['de', 'DE', 'DE', 'FR', 'FR', 'NL', 'ES', 'IT', 'SE', 'GB', 'GB', 'US', 'US', 'CA', 'JP'])[1 + floor(15 * pg_temp.chance(id, 1))] AS country,
  (current_date - 90)::timestamptz - pg_temp.chance(id, 2) * interval '700 days' AS signed_up_at
FROM generate_series(1, 12000) AS id;

CREATE TABLE raw.products AS
SELECT
  id,
  (ARRAY['Coffee', 'Tea', 'Grinders', 'Brewers', 'Cups', 'Filters'])[1 + id % 6] AS category,
  'SKU-' || lpad(id::text, 4, '0') AS sku,
  (400 + 100 * floor(90 * pg_temp.chance(id, 3) ^ 3) + 99)::int AS price_cents
FROM generate_series(1, 300) AS id;

-- The exponent makes trade grow over the 90 days.
CREATE TABLE raw.orders AS
SELECT
  id,
  (1 + floor(12000 * pg_temp.chance(id, 4) ^ 2))::int AS customer_id,
  (current_date - 90)::timestamptz + ((id - 1) / 70000.0::float8) ^ 0.9 * interval '91 days' AS placed_at,
  CASE WHEN pg_temp.chance(id, 5) < 0.04 THEN 'CANCELLED' WHEN pg_temp.chance(id, 5) < 0.10 THEN 'RETURNED' ELSE 'DELIVERED' END AS status,
  (ARRAY['web', 'web', 'web', 'app', 'app', 'store'])[1 + floor(6 * pg_temp.chance(id, 6))] AS channel
FROM generate_series(1, 70000) AS id;

CREATE TABLE raw.order_lines AS
SELECT
  orders.id AS order_id,
  line,
  products.id AS product_id,
  (1 + floor(3 * pg_temp.chance(orders.id, 20 + line) ^ 2))::int AS quantity,
  products.price_cents
FROM raw.orders
CROSS JOIN generate_series(1, (1 + floor(4 * pg_temp.chance(orders.id, 7)))::int) AS line
JOIN raw.products ON products.id = (1 + floor(300 * pg_temp.chance(orders.id, 10 + line) ^ 2))::int;

CREATE TABLE raw.payments AS
SELECT
  orders.id AS order_id,
  (ARRAY['card', 'card', 'wallet', 'invoice'])[1 + floor(4 * pg_temp.chance(orders.id, 8))] AS method,
  sum(quantity * price_cents) AS amount_cents
FROM raw.orders
JOIN raw.order_lines ON order_id = orders.id
WHERE status <> 'CANCELLED'
GROUP BY orders.id;

ALTER TABLE raw.orders ADD PRIMARY KEY (id);
ALTER TABLE raw.order_lines ADD PRIMARY KEY (order_id, line);
ALTER TABLE raw.payments ADD PRIMARY KEY (order_id);
CREATE INDEX ON raw.orders (placed_at);
ANALYZE raw.customers, raw.products, raw.orders, raw.order_lines, raw.payments;
