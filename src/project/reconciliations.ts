import { fail, type Problems } from '../errors.ts';
import { requireSelect, tablesOfQuery } from '../foreign/source-query.ts';
import type { Check } from '../model/check.ts';
import type { Definition } from '../model/definition.ts';
import { isIncremental, keysOf } from '../model/kind.ts';
import type { Reconciliation } from '../model/reconciliation.ts';
import { modelsIn } from '../sql/template.ts';
import { identifier } from '../sql/text.ts';
import { suggest } from '../words.ts';
import type { Config } from './config.ts';

/** Gives each reconciliation its model's time column and key, and refuses one that could not work. */
export async function withReconciliations(
  definitions: readonly Definition[],
  config: Config,
  problems: Problems,
): Promise<Definition[]> {
  const settled: Definition[] = [];
  for (const definition of definitions) {
    const checks: Check[] = [];
    for (const check of definition.checks) {
      const { test } = check;
      if (test.type === 'reconcile') await problems.attemptAsync(verifyForeign(test, check, config));
      const whole = test.type === 'reconcile' && problems.attempt(() => withDefaults(test, check, definition));
      checks.push(whole ? { ...check, test: whole } : check);
    }
    settled.push({ ...definition, checks });
  }
  return settled;
}

function withDefaults(test: Reconciliation, check: Check, { name, kind, metadata }: Definition): Reconciliation {
  if (check.source !== undefined)
    fail(check, 'a source has no intervals to reconcile', `Move this to a model that reads ${check.source}.`);
  if (test.source && 'rows' in test.source) {
    if (modelsIn(test.source.rows).includes(name))
      fail(check, `the source reads ${name} itself, and so proves nothing`, 'Name the table that its rows come from.');
    requireSelect(test.source.rows);
  }
  const column = (written: string) => ({ file: check.file, line: check.line, text: identifier(written), holes: [] });
  const own = kind.name === 'INCREMENTAL_BY_TIME_RANGE' ? column(kind.timeColumn) : undefined;
  if (own && test.time)
    fail(check, `${name} is reconciled on its own time column`, "To name the source's, write source_time_column.");
  const time = own ?? test.time;
  if (!time && (test.sourceTime ?? test.window))
    fail(check, `${name} has no time column, so it is compared whole`, 'Name one with time_column := ….');
  if (test.window && !isIncremental(kind))
    fail(check, `window has no effect, since all of ${name} is compared each time`, 'Remove it.');

  const merged = kind.name === 'INCREMENTAL_BY_PARTITION' ? [] : keysOf(kind);
  const key = [test.key, merged, metadata.grains[0]?.map(column) ?? []].find(({ length }) => length > 0) ?? [];
  if (test.sample && key.length + test.checksum.length === 0)
    fail(check, `sample picks rows by their key, and ${name} has none`, 'Give the model a grain, or add key := ….');
  return { ...test, time, sourceTime: test.sourceTime ?? time, key };
}

async function verifyForeign({ source }: Reconciliation, check: Check, config: Config): Promise<void> {
  const name = source?.connection;
  if (name !== undefined && !config.connections.has(name)) {
    const hint = suggest(name, config.connections.keys()) ?? 'Add it under `connections` in config.yaml.';
    fail(check, `there is no connection ${name}`, hint);
  }
  await foreignTablesOf(check, config);
}

/** The tables on another connection that a check reads, each as `connection:table`. */
export async function foreignTablesOf(check: Check, { connections }: Pick<Config, 'connections'>): Promise<string[]> {
  const source = check.test.type === 'reconcile' ? check.test.source : undefined;
  if (source?.connection === undefined) return [];
  const { connection } = source;
  let type;
  try {
    type = connections.get(connection)?.().type;
  } catch {
    // Planning needs no other system's secrets, and its type may be part of one.
  }
  const tables = 'table' in source ? [source.table.join('.')] : await tablesOfQuery(source.query, type, check);
  return tables.map((table) => `${connection}:${table}`);
}
