-- What the dashboard shows first.
MODEL (
  name reports.regions,
  kind VIEW,
  owner finance
);

SELECT region, sum(orders) AS orders, sum(revenue) AS revenue
FROM reports.daily_revenue
GROUP BY region
