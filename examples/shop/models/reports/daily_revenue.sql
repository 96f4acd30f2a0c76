MODEL (
  name reports.daily_revenue,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date),
  description 'Revenue without VAT, by day, region and channel.',
  owner finance,
  grain (order_date, region, channel),
  audits (
    unique_combination_of_columns(columns := (order_date, region, channel)),
    accepted_range(column := revenue, min_v := 0)
  )
);

SELECT order_date, region, channel, count(*) AS orders, round(sum(total_cents - vat_cents) / 100, 2) AS revenue
FROM shop.orders
WHERE order_date BETWEEN @start_date AND @end_date
  AND status <> 'cancelled'
GROUP BY order_date, region, channel
