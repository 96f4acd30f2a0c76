MODEL (
  name staging.orders,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date, batch_size 30),
  description 'Checkouts, by the UTC day on which they were placed.',
  grain order_id,
  audits (
    not_null(columns := (order_id, customer_id)),
    unique_values(columns := (order_id)),
    accepted_values(column := status, is_in := ('delivered', 'returned', 'cancelled'))
  )
);

SELECT id AS order_id, customer_id, placed_at::date AS order_date, lower(status) AS status, channel
FROM raw.orders
WHERE placed_at BETWEEN @start_dt AND @end_dt
