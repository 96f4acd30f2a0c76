-- Finds orders whose payment differs from the sum of their lines.
AUDIT (name paid_in_full, defaults (tolerance_cents = 0));

SELECT order_id, total_cents, paid_cents
FROM @this_model
WHERE status <> 'cancelled' AND abs(total_cents - paid_cents) > @tolerance_cents
