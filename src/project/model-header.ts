import { z } from 'zod';
import type { Grant, Metadata } from '../model/definition.ts';
import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from '../sql/names.ts';
import type { Phrase } from '../sql/phrase.ts';
import { INSTANT_FORMS, parseInstant } from '../time/instant.ts';
import { UNITS } from '../time/unit.ts';
import { UTC } from '../time/zone.ts';
import { allowedValues, completeness, declaredColumnsOf, freshness } from './contract-header.ts';
import * as header from './header.ts';
import { cron } from './shared-fields.ts';
import { harmless, keyed, reading, unsupported } from './validate.ts';

export const dialect = header.lowerText
  .refine(
    (name) => /^postgres(ql)?\b/.test(name),
    'only postgres is supported. Write the SQL for PostgreSQL, and set dialect postgres.',
  )
  .optional();

const name = header
  .field(header.nameOf, 'schema.table. Is a comma missing after it?')
  .refine((parts) => parts.length === 2 || parts.length === 3, 'expected schema.table')
  .refine(
    (parts) => parts.every(fitsIdentifier),
    `PostgreSQL keeps only ${MAX_IDENTIFIER_BYTES} bytes of a name. Shorten it.`,
  )
  .refine(
    (parts) => !/^(tidemark(_data)?|information_schema|pg_.*)$/.test(parts.at(-2) ?? ''),
    'this schema is reserved. Choose another.',
  );

export function canonicalZone(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/**
 * PostgreSQL must read the name as Node does, which rules out abbreviations and offsets. An alias stays as written:
 * Node's own choice differs between its versions, and may be an old name that the server lacks.
 */
function sharedZone(written: string): string | undefined {
  const canonical = canonicalZone(written);
  if (canonical === undefined || canonical === UTC) return canonical;
  if (!written.includes('/')) return undefined;
  return canonical.toLowerCase() === written.toLowerCase() ? canonical : written;
}

const A_ZONE = "a time zone such as 'Europe/Berlin'";

const start = header.text.refine((text) => parseInstant(text, 0) !== undefined, `expected a time. ${INSTANT_FORMS}`);

const end = header.text.transform(
  reading((text: string) => {
    const instant = parseInstant(text, 0);
    return instant && !instant.isRelative ? text : undefined;
  }, 'a fixed time, such as 2026-03-31 or 2026-03-31 06:00:00'),
);

const PRIVILEGES = /^(select|insert|update|delete|truncate|references|trigger|maintain|all( privileges)?)$/;

function grantsOf(value: Phrase): Grant[] | undefined {
  const grants = header.pairsOf(value)?.flatMap(([privilege, roles]) =>
    roles.items().map((role) => ({
      privilege: header.textOf(privilege).toLowerCase(),
      role: role.keyword ?? header.textOf(role),
    })),
  );
  return grants?.every(({ privilege }) => PRIVILEGES.test(privilege)) ? grants : undefined;
}

const columnGroups = header.field(
  (value) => header.all(value.items(), header.columnsOf),
  'columns, or groups of columns in brackets',
);

const textPairs = (key: (written: Phrase) => string | undefined, expected: string) =>
  header.field((value) => {
    const pairs = header.pairsOf(value)?.map(([left, right]) => [key(left), header.textOf(right)] as const);
    return pairs?.every((pair): pair is readonly [string, string] => pair[0] !== undefined) ? pairs : undefined;
  }, expected);

export const ModelHeader = keyed({
  name,
  kind: header.phrase.optional(),
  dialect,
  start: start.optional(),
  end: end.optional(),
  cron: cron.default('@daily'),
  cron_tz: header.text.transform(reading(canonicalZone, A_ZONE)).optional(),
  time_zone: header.text.transform(reading(sharedZone, A_ZONE)).default(UTC),
  interval_unit: header.lowerText.pipe(z.enum(UNITS)).optional(),
  enabled: header.flag.default(true),
  stamp: header.text.optional(),
  columns: header
    .field((value) => declaredColumnsOf(value)?.map(({ name, type }) => ({ name, type })), '(name type, …)')
    .optional(),
  depends_on: header
    .field((value) => header.all(value.items(), header.relationOf), 'names of models or tables')
    .default([]),
  audits: header.phrase.optional(),
  session_properties: textPairs((key) => header.textOf(key).toLowerCase(), '(setting = value, …)').default([]),
  owner: header.text.optional(),
  description: header.text.optional(),
  column_descriptions: textPairs(header.columnOf, "(column = 'text', …)").default([]),
  tags: header.texts.default([]),
  grain: header.columns.optional(),
  grains: columnGroups.default([]),
  references: header.phrase
    .transform((value) => value.items().map((item) => header.columnsOf(item) ?? [item.text]))
    .default([]),
  indexes: columnGroups.default([]),
  grants: header.field(grantsOf, "('select' = ['role', …], …)").default([]),
  grants_target_layer: header.lowerText.pipe(z.enum(['virtual', 'physical', 'all'])).default('virtual'),
  ignored_rules: header.texts.default([]),
  allow_partials: header.flag.default(false),
  contract: header.flag.default(false),
  column_units: textPairs(header.columnOf, "(column = 'unit', …)").default([]),
  allowed_values: allowedValues.default([]),
  freshness: freshness.optional(),
  completeness: completeness.optional(),
  gateway: unsupported('A project runs on one gateway, chosen with --gateway.'),
  signals: unsupported('Start from defineSensor, which holds an interval until its source is ready.'),
  physical_version: unsupported('Remove it: a table is found by its fingerprint.'),
  physical_properties: unsupported('Set storage parameters in a post-statement on @this_model.'),
  virtual_properties: unsupported('Remove it.'),
  project: harmless,
  partitioned_by: harmless,
  clustered_by: harmless,
  table_format: harmless,
  storage_format: harmless,
  optimize_query: harmless,
  formatting: harmless,
});
export type ModelHeader = z.output<typeof ModelHeader>;

export function metadataOf(model: ModelHeader, leadingComment: string | undefined): Metadata {
  return {
    owner: model.owner,
    description: model.description ?? leadingComment,
    tags: model.tags,
    grains: model.grain ? [model.grain, ...model.grains] : model.grains,
    references: model.references,
    columnDescriptions: model.column_descriptions,
    grants: model.grants,
    grantsLayer: model.grants_target_layer,
    indexes: model.indexes,
    ignoredRules: model.ignored_rules,
  };
}
