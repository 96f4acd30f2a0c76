import { z } from 'zod';
import { environmentName, PROD } from '../model/environment.ts';
import { parseTimeToLive } from '../model/retention.ts';
import { parseDuration } from '../time/instant.ts';
import { DAY } from '../time/unit.ts';
import { LinterConfig } from './linter-config.ts';
import { changePolicy } from './shared-fields.ts';
import { NotifyConfig } from './notify-config.ts';
import { noScheduler, SQLMESH_ROOT_KEYS } from './sqlmesh-keys.ts';
import { flag, harmless, keyed, reading, unsupported } from './validate.ts';
import { WrittenNumber } from './written-number.ts';

const text = z.union([z.string(), z.number(), z.boolean()], { error: 'expected text' }).transform(String);
const count = z.coerce.number({ error: 'expected a number' }).int().positive();
const duration = text.transform(reading(parseDuration, "a duration such as '3 days' or '90 seconds'"));
const timeToLive = text
  .transform(reading(parseTimeToLive, "a duration such as 'in 1 week' or '36 hours'"))
  .default(7 * DAY);
const environment = text.pipe(z.string().trim().min(1)).transform(environmentName);
const variable: z.ZodType = z.lazy(() =>
  z.union([z.instanceof(WrittenNumber), z.array(variable), z.record(z.string(), variable), z.json()], {
    error: 'expected text, a finite number, true, false, a list or a map',
  }),
);
const variables = z.record(z.string(), variable).default({});

export const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;

export const Connection = keyed({
  type: z.literal('postgres', { error: 'tidemark runs on PostgreSQL only; set it to postgres' }).optional(),
  url: text.optional(),
  host: text.optional(),
  port: count.max(65535).optional(),
  user: text.optional(),
  password: text.optional(),
  database: text.optional(),
  role: text.optional(),
  sslmode: z.enum(SSL_MODES).optional(),
  sslrootcert: text.optional(),
  application_name: text.optional(),
  connect_timeout: count.default(10),
  keepalives_idle: count.optional(),
  concurrent_tasks: count.default(4),
  register_comments: flag.default(true),
  pre_ping: harmless,
  pretty_sql: harmless,
  schema_differ_overrides: harmless,
  catalog_type_overrides: harmless,
});
export type Connection = z.output<typeof Connection>;

const BESIDE_THE_DATA = 'tidemark keeps its state beside the data, in schema tidemark, so remove this key.';

const Gateway = keyed({
  connection: Connection.prefault({}),
  variables,
  state_connection: unsupported(BESIDE_THE_DATA),
  state_schema: unsupported(BESIDE_THE_DATA),
  scheduler: noScheduler,
  model_defaults: unsupported('Move it to the top level, and use env_var for what differs.'),
  test_connection: harmless,
});

const statements = z.array(text).default([]);

const policy = text
  .transform((value) => value.toLowerCase())
  .pipe(changePolicy)
  .optional();

const ModelDefaults = keyed({
  dialect: text.optional(),
  kind: text.optional(),
  cron: text.optional(),
  cron_tz: text.optional(),
  time_zone: text.optional(),
  start: text.optional(),
  owner: text.optional(),
  interval_unit: text.optional(),
  allow_partials: text.optional(),
  enabled: text.optional(),
  audits: statements,
  pre_statements: statements,
  post_statements: statements,
  session_properties: z.record(z.string(), text).default({}),
  on_virtual_update: statements,
  physical_properties: unsupported('Set storage parameters in a post-statement on @this_model.'),
  virtual_properties: unsupported('Remove this key.'),
  batch_concurrency: harmless,
  on_destructive_change: policy,
  on_additive_change: policy,
  optimize_query: harmless,
  formatting: harmless,
  table_format: harmless,
  storage_format: harmless,
});

const OPAQUE_NAMES = 'Tables live in schema tidemark_data, and `tidemark table_name` finds them; remove this key.';

const autoCategorization = z.enum(['full', 'semi', 'off']).default('full');

export const ConfigFile = keyed({
  gateways: z
    .record(
      z.string(),
      Gateway.nullable().transform((gateway) => gateway ?? Gateway.parse({})),
    )
    .default({}),
  default_gateway: text.optional(),
  // See readConnections.
  connections: z.unknown().optional(),
  model_defaults: ModelDefaults.prefault({}),
  variables,
  ignore_patterns: z.array(text).default([]),
  time_column_format: text.default('%Y-%m-%d'),
  model_naming: keyed({ infer_names: flag.default(false) }).prefault({}),
  default_target_environment: environment.default(PROD),
  environment_suffix_target: z.enum(['schema', 'table']).default('schema'),
  approval: keyed({
    environments: z.array(environment).default([]),
    timeout: duration.default(3 * DAY),
  }).prefault({}),
  notify: NotifyConfig,
  promotion: keyed({ snapshot_timeout: duration.default(10 * 60_000) }).prefault({}),
  plan: keyed({
    auto_apply: flag.default(false),
    include_unmodified: flag.default(false),
    no_diff: flag.default(false),
    always_recreate_environment: flag.default(false),
    forward_only: flag.default(false),
    no_prompts: harmless,
    enable_preview: harmless,
    use_finalized_state: harmless,
    auto_categorize_changes: keyed({
      sql: autoCategorization,
      seed: autoCategorization,
      external: autoCategorization,
      typescript: autoCategorization,
      python: harmless,
    }).prefault({}),
  }).prefault({}),
  before_all: statements,
  after_all: statements,
  physical_schema_mapping: unsupported(OPAQUE_NAMES),
  physical_table_naming_convention: harmless,
  virtual_environment_mode: z.literal('full', { error: 'only full is supported: prod is always views' }).optional(),
  environment_ttl: timeToLive,
  snapshot_ttl: timeToLive,
  pinned_environments: z
    .preprocess((value) => (typeof value === 'string' ? value.split(',').filter(Boolean) : value), z.array(environment))
    .default([]),
  project: harmless,
  linter: LinterConfig,
  format: harmless,
  run: harmless,
  janitor: harmless,
  ui: harmless,
  disable_anonymized_analytics: harmless,
  ...SQLMESH_ROOT_KEYS,
});
export type ConfigFile = z.output<typeof ConfigFile>;
