-- Accounts, with their country codes in one spelling and without their addresses.
MODEL (
  name staging.customers,
  kind VIEW,
  grain customer_id
);

SELECT id AS customer_id, upper(country) AS country_code, (signed_up_at AT TIME ZONE 'UTC')::date AS signed_up_on
FROM raw.customers
