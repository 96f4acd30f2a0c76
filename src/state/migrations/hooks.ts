export const HOOKS = `
  -- A row commits with the statements that it records, so that a retry does not run them again.
  CREATE TABLE tidemark.job_hooks (
    job text REFERENCES tidemark.jobs ON DELETE CASCADE,
    hook text,
    PRIMARY KEY (job, hook)
  );
  `;
