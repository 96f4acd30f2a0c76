MODEL (
  name reports.weekly_revenue,
  kind FULL,
  description 'Revenue by week, with its growth over the week before.',
  owner finance,
  grain week,
  audits (accepted_range_non_blocking(column := revenue, min_v := 1000))
);

SELECT
  week,
  sum(revenue) AS revenue,
  round(100 * (sum(revenue) / nullif(lag(sum(revenue)) OVER (ORDER BY week), 0) - 1), 1) AS growth_percent
FROM (SELECT date_trunc('week', order_date)::date AS week, revenue FROM reports.daily_revenue) AS days
GROUP BY week
