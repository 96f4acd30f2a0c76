MODEL (
  name shop.products,
  kind FULL,
  description 'The catalogue.',
  grain product_id,
  audits (unique_values(columns := (product_id, sku)), number_of_rows(threshold := 0))
);

SELECT id AS product_id, sku, category, price_cents
FROM raw.products
