export const NOTIFICATIONS = `
  -- The outbox. A worker that has webhooks routes each row, which makes its deliveries.
  CREATE TABLE tidemark.notifications (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text UNIQUE,
    body json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    is_routed boolean NOT NULL DEFAULT false
  );
  CREATE INDEX ON tidemark.notifications (id) WHERE NOT is_routed;

  CREATE TABLE tidemark.deliveries (
    webhook text,
    notification bigint REFERENCES tidemark.notifications ON DELETE CASCADE,
    state text NOT NULL DEFAULT 'pending',
    attempts int NOT NULL DEFAULT 0,
    error text,
    PRIMARY KEY (notification, webhook)
  );
  CREATE INDEX ON tidemark.deliveries (webhook, notification) WHERE state = 'pending';
  `;
