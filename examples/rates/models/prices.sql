MODEL (name finance.prices, kind INCREMENTAL_BY_TIME_RANGE (time_column day));

SELECT day, currency, round(100 * rate, 2) AS price_of_100_euros
FROM finance.rates
WHERE day BETWEEN @start_date AND @end_date
