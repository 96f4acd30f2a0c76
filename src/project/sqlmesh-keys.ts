// Keys of SQLMesh's config that tidemark has no use for. docs/sqlmesh.md lists them.
import { harmless, unsupported } from './validate.ts';

const underGateway = unsupported('Move it to gateways.NAME.connection.');
const noLoader = unsupported("Projects are read in SQLMesh's own format only, so remove this key.");
const oneDatabase = unsupported('A project lives in one database, so remove this key.');

export const noScheduler = unsupported('Temporal does the scheduling, so remove this key.');

export const SQLMESH_ROOT_KEYS = {
  connection: underGateway,
  default_connection: underGateway,
  scheduler: noScheduler,
  default_scheduler: noScheduler,
  test_connection: harmless,
  default_test_connection: harmless,
  notification_targets: unsupported('Use webhooks, under notify.'),
  users: unsupported('Use approval for who must agree, and notify for who is told.'),
  username: unsupported('Set the environment variable TIDEMARK_USER.'),
  cicd_bot: unsupported('In CI, post what `tidemark plan --format markdown` prints, and remove this key.'),
  env_vars: unsupported('Put them in .env.'),
  loader: noLoader,
  loader_kwargs: noLoader,
  dbt: noLoader,
  environment_catalog_mapping: oneDatabase,
  gateway_managed_virtual_layer: oneDatabase,
  infer_python_dependencies: harmless,
  log_limit: harmless,
  migration: harmless,
  cache_dir: harmless,
};
