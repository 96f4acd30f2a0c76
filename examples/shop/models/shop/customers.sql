MODEL (
  name shop.customers,
  kind FULL,
  description 'Every customer, with what they have bought so far.',
  grain customer_id,
  indexes (segment),
  audits (accepted_values(column := segment, is_in := ('prospect', 'active', 'lapsed')))
);

SELECT
  c.customer_id,
  c.country_code,
  count(o.order_id) AS orders,
  coalesce(sum(o.total_cents), 0) AS spent_cents,
  CASE
    WHEN count(o.order_id) = 0 THEN 'prospect'
    WHEN max(o.order_date) < @execution_date - @lapsed_after_days THEN 'lapsed'
    ELSE 'active'
  END AS segment
FROM staging.customers AS c
LEFT JOIN shop.orders AS o ON o.customer_id = c.customer_id AND o.status = 'delivered'
GROUP BY c.customer_id, c.country_code
