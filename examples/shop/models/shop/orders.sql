MODEL (
  name shop.orders,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date, batch_size 30),
  description 'One row for each order, with what it came to and what was paid.',
  column_descriptions (total_cents = 'The sum of its lines, including VAT.', paid_cents = '0 for a cancelled order.'),
  grain order_id,
  indexes (customer_id),
  audits (
    not_null(columns := (region)),
    paid_in_full,
    reconcile(
      query := (SELECT id AS order_id, customer_id, placed_at FROM raw.orders),
      source_time_column := placed_at,
      checksum := (order_id, customer_id),
      window := 7
    )
  )
);

WITH totals AS (
  SELECT order_id, sum(quantity) AS items, sum(amount_cents) AS total_cents
  FROM staging.order_lines
  WHERE order_date BETWEEN @start_date AND @end_date
  GROUP BY order_id
)
SELECT
  o.order_id,
  o.order_date,
  o.customer_id,
  countries.region,
  o.channel,
  o.status,
  totals.items,
  totals.total_cents,
  round(totals.total_cents * countries.vat_rate / (1 + countries.vat_rate))::bigint AS vat_cents,
  coalesce(payments.amount_cents, 0) AS paid_cents
FROM staging.orders AS o
JOIN totals USING (order_id)
LEFT JOIN raw.payments USING (order_id)
LEFT JOIN staging.customers USING (customer_id)
LEFT JOIN staging.countries ON countries.code = customers.country_code
WHERE o.order_date BETWEEN @start_date AND @end_date
