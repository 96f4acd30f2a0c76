export const REVIEW_DIFFS = `
  CREATE TABLE tidemark.review_diffs (
    job text PRIMARY KEY REFERENCES tidemark.jobs ON DELETE CASCADE,
    report json NOT NULL
  );
  `;
