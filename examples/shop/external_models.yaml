- name: raw.customers
  description: Accounts, from the shop's application.
  columns: { id: integer, email: text, country: text, signed_up_at: timestamptz }
- name: raw.products
  description: The catalogue, with today's prices.
  columns: { id: integer, category: text, sku: text, price_cents: integer }
- name: raw.orders
  description: One row for each checkout.
  columns: { id: integer, customer_id: integer, placed_at: timestamptz, status: text, channel: text }
- name: raw.order_lines
  description: What was in each order, at the price of that day.
  columns: { order_id: integer, line: integer, product_id: integer, quantity: integer, price_cents: integer }
- name: raw.payments
  description: From the payment provider.
  columns: { order_id: integer, method: text, amount_cents: bigint }
