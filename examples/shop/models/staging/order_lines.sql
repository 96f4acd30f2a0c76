MODEL (
  name staging.order_lines,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date, batch_size 30),
  description 'The lines of each order, on the day of the order.',
  grain (order_id, line),
  audits (forall(criteria := (quantity > 0, amount_cents > 0)))
);

SELECT l.order_id, l.line, o.order_date, o.status, l.product_id, l.quantity, l.quantity * l.price_cents AS amount_cents
FROM raw.order_lines AS l
JOIN staging.orders AS o USING (order_id)
WHERE o.order_date BETWEEN @start_date AND @end_date
