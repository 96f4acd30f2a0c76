# With no gateway, tidemark uses TIDEMARK_DATABASE_URL, or else starts a PostgreSQL of its own in .tidemark/.
model_defaults:
  dialect: postgres
  start: 90 days ago
  owner: analytics

variables:
  # A customer who has bought nothing for this long counts as lapsed.
  lapsed_after_days: 30
