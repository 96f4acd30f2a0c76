-- The countries that the shop delivers to.
MODEL (
  name staging.countries,
  kind SEED (path '$root/seeds/countries.csv'),
  columns (code text, name text, region text, vat_rate numeric(4, 2)),
  grain code,
  audits (unique_values(columns := (code)), accepted_range(column := vat_rate, min_v := 0, max_v := 0.3))
);
