-- The three products of each category that brought in the most.
MODEL (
  name reports.best_sellers,
  kind VIEW
);

SELECT category, rank, sku, units
FROM (
  SELECT p.category, p.sku, sum(s.units) AS units, rank() OVER (PARTITION BY p.category ORDER BY sum(s.amount_cents) DESC) AS rank
  FROM reports.product_sales AS s
  JOIN shop.products AS p USING (product_id)
  GROUP BY p.category, p.sku
) AS ranked
WHERE rank <= 3
