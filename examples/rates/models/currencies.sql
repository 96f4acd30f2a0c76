MODEL (name finance.currencies, kind VIEW);

SELECT code FROM (VALUES ('GBP'), ('USD')) AS traded (code)
