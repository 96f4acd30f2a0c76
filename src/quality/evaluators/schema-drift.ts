import type { DriftTest } from '../../model/anomaly.ts';
import type { Column } from '../../model/definition.ts';
import { hashOf } from '../../model/hash.ts';
import { splitName } from '../../sql/names.ts';
import { identifier, join, literal, sql } from '../../sql/text.ts';
import { readMemos, saveMemo } from '../../state/memos.ts';
import { FOREVER } from '../../time/span.ts';
import { readColumns } from '../../warehouse/catalog.ts';
import { compareColumns } from '../../warehouse/describe.ts';
import { listSome } from '../../words.ts';
import type { CheckScope } from '../scope.ts';
import { counted, type Evaluator, type Measurement } from './evaluator.ts';

/** The sources to watch, each with the columns that the plan saw. */
function watched(test: DriftTest, scope: CheckScope): Map<string, readonly Column[] | undefined> {
  const { model, graph } = scope.reader ?? scope;
  const readers = model ? [...(graph?.withAncestors([model]) ?? [model])] : [];
  const planned = new Map(
    readers
      .filter(({ version }) => version.role !== 'retired')
      .flatMap(({ version }) => version.surroundings.sources)
      .filter(([, columns]) => columns.length > 0),
  );
  const only = test.source ?? scope.source;
  return only === undefined ? planned : new Map([[only, planned.get(only)]]);
}

export const schemaDrift: Evaluator<DriftTest> = {
  findings(test, scope) {
    const tables = [...watched(test, scope).keys()].map((name) => sql`to_regclass(${literal(name)})`);
    // Named as a table, so that a plan refuses one that does not exist.
    const named = test.source && !scope.model ? identifier(...(splitName(test.source) ?? [])) : undefined;
    return named
      ? sql`SELECT FROM ${named}`
      : sql`SELECT CAST(attrelid AS regclass) AS source, attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute WHERE attrelid IN (${join([sql`NULL`, ...tables])}) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`;
  },
  probe: () => ({}),
  async measure(test, { tx }, scope) {
    const { model, isBatch } = scope.reader ?? scope;
    if (!model) return [];
    const sources = watched(test, scope);
    const found = await readColumns(tx, [...sources.keys()]);
    const measurements: Measurement[] = [];
    for (const [name, planned] of sources) {
      const series = { model, key: hashOf(test.type, name, test.stamp), length: 1 };
      const [last] = await readMemos<Column[]>(tx, series, FOREVER);
      const columns = found.get(name) ?? [];
      const changes = compareColumns(last?.body ?? planned ?? columns, columns).map(({ name: column, was, now }) =>
        was && now ? `${column} changed from ${was} to ${now}` : `${column} was ${now ? 'added' : 'removed'}`,
      );
      if (isBatch && (!last || changes.length > 0)) await saveMemo(tx, series, (last?.at ?? 0) + 1, columns);
      const { count, ...figures } = counted(`changed columns of ${name}`, changes.length, 'change', 'changes');
      measurements.push({ ...figures, outcome: `in ${name}, ${listSome(changes) || 'no column changed'}` });
    }
    return measurements;
  },
};
