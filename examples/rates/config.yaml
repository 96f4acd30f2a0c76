model_defaults:
  dialect: postgres
  start: 2026-01-01
