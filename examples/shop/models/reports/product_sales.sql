MODEL (
  name reports.product_sales,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date),
  description 'Delivered units, by day and product.',
  grain (order_date, product_id),
  indexes (product_id)
);

SELECT order_date, product_id, sum(quantity) AS units, sum(amount_cents) AS amount_cents
FROM staging.order_lines
WHERE order_date BETWEEN @start_date AND @end_date
  AND status = 'delivered'
GROUP BY order_date, product_id
