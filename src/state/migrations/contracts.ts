export const CONTRACTS = `
  -- What anomaly audits remember of rows and columns that are gone. It outlives the table, if prod served that.
  CREATE TABLE tidemark.memos (
    model text NOT NULL,
    key text NOT NULL,
    at bigint NOT NULL,
    relation text NOT NULL,
    is_prod boolean NOT NULL,
    body json NOT NULL,
    PRIMARY KEY (model, key, at, relation)
  );

  CREATE TABLE tidemark.sla_states (
    environment text NOT NULL REFERENCES tidemark.environments ON DELETE CASCADE,
    subject text NOT NULL,
    term text NOT NULL,
    breached_since timestamptz,
    recorded_at timestamptz NOT NULL,
    PRIMARY KEY (environment, subject, term)
  );
  CREATE INDEX ON tidemark.check_results (model, checked_at) WHERE audit IN ('sla_freshness', 'sla_completeness');
  `;
