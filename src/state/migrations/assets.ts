export const ASSETS = `
  -- One for each call of an asset. One that succeeded commits with its rows.
  CREATE TABLE tidemark.materializations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job text NOT NULL,
    environment text NOT NULL,
    model text NOT NULL,
    relation text NOT NULL,
    span tstzrange,
    row_count bigint,
    metadata json NOT NULL,
    logs json NOT NULL,
    error text,
    seconds float8 NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp()
  );
  CREATE INDEX ON tidemark.materializations (model, id);
  CREATE INDEX ON tidemark.materializations (job) WHERE error IS NOT NULL;

  CREATE TABLE tidemark.sensors (
    environment text REFERENCES tidemark.environments ON DELETE CASCADE,
    name text,
    revision int NOT NULL DEFAULT 0,
    cursor text,
    ready_until text,
    ticked_at timestamptz,
    error text,
    last_run text,
    PRIMARY KEY (environment, name)
  );
  CREATE TABLE tidemark.run_keys (
    environment text,
    sensor text,
    key text,
    PRIMARY KEY (environment, sensor, key),
    FOREIGN KEY (environment, sensor) REFERENCES tidemark.sensors ON DELETE CASCADE
  );

  -- What a sensor told one job. A plan's sensors are not deployed yet, and so must leave the environment's alone.
  CREATE TABLE tidemark.job_holds (
    job text REFERENCES tidemark.jobs ON DELETE CASCADE,
    sensor text,
    ready_until text NOT NULL,
    PRIMARY KEY (job, sensor)
  );
  `;
