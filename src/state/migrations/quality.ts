// Neither table refers to jobs or relations, so that both outlive them.
export const QUALITY = `
  CREATE TABLE tidemark.check_results (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    checked_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    run text NOT NULL,
    environment text NOT NULL,
    model text NOT NULL,
    source text,
    audit text NOT NULL,
    interval_start timestamptz,
    interval_end timestamptz,
    measure text NOT NULL,
    expected text,
    actual text,
    variance numeric,
    status text NOT NULL,
    rolled_back boolean NOT NULL
  );
  CREATE INDEX ON tidemark.check_results (model, id);
  CREATE INDEX ON tidemark.check_results (run);
  CREATE INDEX ON tidemark.check_results (coalesce(interval_end, checked_at));

  CREATE VIEW tidemark.evidence AS
  SELECT id, checked_at, run, environment, model, source, audit, interval_start, interval_end,
         measure, expected, actual, variance, status, rolled_back
  FROM tidemark.check_results;

  CREATE VIEW tidemark.latest_evidence AS
  SELECT DISTINCT ON (environment, model, source, audit, measure) * FROM tidemark.evidence
  ORDER BY environment, model, source, audit, measure, id DESC;

  CREATE TABLE tidemark.dead_letters (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model text NOT NULL,
    relation text NOT NULL,
    span tstzrange NOT NULL,
    reasons text[] NOT NULL,
    payload json NOT NULL,
    digest bytea NOT NULL,
    copy int NOT NULL,
    run text NOT NULL,
    quarantined_at timestamptz NOT NULL DEFAULT now(),
    resolved_by text,
    resolved_at timestamptz,
    was_in_prod boolean NOT NULL DEFAULT false,
    UNIQUE (relation, digest, copy)
  );
  CREATE INDEX ON tidemark.dead_letters (relation, lower(span)) WHERE resolved_at IS NULL;

  -- A closed era's table may hold more time than it serves.
  CREATE VIEW tidemark.quarantine AS
  SELECT letters.id, environments.name AS environment, model, lower(span) AS interval_start, upper(span) AS interval_end,
         reasons, payload, run, quarantined_at
  FROM tidemark.environments
  JOIN tidemark.deployments ON deployments.id = deployment
  CROSS JOIN unnest(deployments.versions) AS listed (id)
  JOIN tidemark.versions ON versions.id = listed.id AND body -> 'role' IS NULL
  CROSS JOIN LATERAL (
    SELECT era ->> 'relation' AS relation, CASE WHEN position > 1 THEN (era ->> 'from')::numeric END AS begins,
           (lead(era ->> 'from') OVER (ORDER BY position))::numeric AS ends
    FROM json_array_elements(coalesce(body -> 'eras', json_build_array(json_build_object('relation', body -> 'relation'))))
      WITH ORDINALITY AS eras (era, position)
  ) AS served
  JOIN tidemark.dead_letters AS letters USING (relation)
  WHERE resolved_at IS NULL
    AND (extract(epoch FROM lower(span)) * 1000 < begins OR extract(epoch FROM lower(span)) * 1000 >= ends) IS NOT TRUE;
  `;
