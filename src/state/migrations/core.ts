export const CORE = `
  CREATE TABLE tidemark.warehouse (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    schema_version int NOT NULL DEFAULT 0,
    retention json
  );
  INSERT INTO tidemark.warehouse DEFAULT VALUES;

  -- These three are keyed by the hash of their content, and never change.
  CREATE TABLE tidemark.definitions (id text PRIMARY KEY, body json NOT NULL);
  CREATE TABLE tidemark.versions (id text PRIMARY KEY, body json NOT NULL);
  CREATE TABLE tidemark.seeds (id text, position int, data text NOT NULL, PRIMARY KEY (id, position));
  -- Compressing the rows would take longer than parsing and loading them.
  ALTER TABLE tidemark.seeds ALTER data SET STORAGE EXTERNAL;
  CREATE INDEX ON tidemark.versions ((body ->> 'seedSource')) WHERE body ->> 'seedSource' IS NOT NULL;

  CREATE TABLE tidemark.relations (
    id text PRIMARY KEY,
    model text NOT NULL,
    is_view boolean NOT NULL,
    axis json,
    feeders json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    guardian text,
    revision int NOT NULL DEFAULT 0,
    failed_as text,
    was_served boolean NOT NULL DEFAULT false,
    closed_at bigint,
    copied_revision int,
    held_by text,
    restated_at bigint,
    entries jsonb NOT NULL DEFAULT '[]'
  ) WITH (fillfactor = 50);

  CREATE TABLE tidemark.deployments (
    id text PRIMARY KEY,
    environment text NOT NULL,
    versions text[] NOT NULL,
    relations text[] NOT NULL,
    published text[] NOT NULL,
    categorizations json NOT NULL,
    forward_changes json NOT NULL,
    is_floating boolean NOT NULL,
    suffix_target text NOT NULL,
    register_comments boolean NOT NULL,
    hooks json,
    released_at timestamptz
  );

  CREATE TABLE tidemark.environments (
    name text PRIMARY KEY,
    deployment text NOT NULL REFERENCES tidemark.deployments,
    previous text REFERENCES tidemark.deployments,
    is_scheduled boolean NOT NULL DEFAULT false,
    invalidated_at timestamptz
  );

  -- These two outlive their environment, until what they name is gone. The janitor's schedule has no environment.
  CREATE TABLE tidemark.schedules (id text PRIMARY KEY, environment text, zone text NOT NULL, crons text[] NOT NULL);
  CREATE TABLE tidemark.schemas (name text PRIMARY KEY, namespace oid NOT NULL, environment text NOT NULL);

  CREATE TABLE tidemark.jobs (
    id text PRIMARY KEY,
    type text NOT NULL,
    environment text NOT NULL,
    request json NOT NULL,
    summary json,
    comparisons json NOT NULL DEFAULT '{}',
    differences json NOT NULL DEFAULT '[]',
    phase text NOT NULL,
    is_paused boolean NOT NULL DEFAULT false,
    notice text,
    error text,
    requested_by text NOT NULL,
    decided_by text,
    comment text,
    created_at timestamptz NOT NULL DEFAULT now(),
    decided_at timestamptz,
    promoted_at timestamptz,
    finished_at timestamptz
  );
  CREATE INDEX ON tidemark.jobs (created_at);
  CREATE INDEX ON tidemark.jobs (id) WHERE finished_at IS NULL;

  CREATE TABLE tidemark.job_steps (
    job text,
    model text,
    position int NOT NULL,
    intervals int NOT NULL,
    failure json,
    PRIMARY KEY (job, model)
  );

  CREATE TABLE tidemark.batches (
    job text NOT NULL,
    model text NOT NULL,
    relation text NOT NULL,
    span tstzrange,
    intervals int NOT NULL,
    row_count bigint NOT NULL,
    warnings json,
    started_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp()
  );
  CREATE INDEX ON tidemark.batches (job);
  CREATE INDEX ON tidemark.batches (model, finished_at);
  `;
