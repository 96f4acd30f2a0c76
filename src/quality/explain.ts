import type { Check } from '../model/check.ts';
import type { Graph } from '../model/graph.ts';
import { isRouter, isView, type Model } from '../model/model.ts';
import type { Bindings } from '../sql/template.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';
import { UTC } from '../time/zone.ts';
import { bindingsOf, columnList, physical, querySql } from '../warehouse/relations.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import { batchQuery } from '../warehouse/writers/query.ts';
import type { Batch } from '../warehouse/writers/writer.ts';
import { findingsOf } from './check-sql.ts';
import type { CheckScope } from './scope.ts';

/**
 * A check's query, for a person to run later. The rows of `undone` batches will not be in their tables by then, and a
 * failed plan's views are dropped, so their queries stand in for both.
 */
export function explainCheck(check: Check, scope: CheckScope, graph: Graph, undone: readonly Batch[]): string {
  const definitions: Sql[] = [];
  const names = new Map<Model, Sql>();
  const nodes = new Map(graph.nodes.map((node) => [physical(node.version.relation), node]));
  const rebind = ({ relation, ...rest }: Bindings): Bindings => ({
    ...rest,
    relation: (hole) => {
      const table = relation?.(hole) ?? scope.table;
      const model = nodes.get(table);
      return model ? nameOf(model) : table;
    },
  });

  function rowsOf(model: Model): Sql | undefined {
    if (isView(model) && !isRouter(model))
      return querySql(model.definition, rebind(bindingsOf(model, scope.bindings.times)));
    const tables = graph.eras(model).map(({ table }) => table);
    const batches = undone.filter((batch) => tables.includes(batch.model) && model.definition.query);
    if (batches.length === 0) return undefined;
    const parts = batches.map((batch) => batchQuery({ ...batch, bindings: rebind(batch.bindings) }));
    const replaced = batches.flatMap(({ span }) => timeFilter(model, span) ?? []);
    const rest = sql`SELECT ${columnList(model.version.columns)} FROM ${physical(model.version.relation)}`;
    if (replaced.length > 0) parts.push(sql`${rest} WHERE NOT (${join(replaced, ' OR ')})`);
    else if (model.definition.kind.name === 'INCREMENTAL_UNMANAGED') parts.push(rest);
    return parts.reduce((all, part) => sql`${all}\nUNION ALL ${part}`);
  }

  function nameOf(model: Model): Sql {
    const known = names.get(model);
    if (known) return known;
    const { relation } = model.version;
    names.set(model, physical(relation));
    const rows = rowsOf(model);
    if (rows) {
      definitions.push(sql`${identifier(relation)} AS NOT MATERIALIZED (${rows})`);
      names.set(model, identifier(relation));
    }
    return nameOf(model);
  }

  const { model } = scope;
  const table = model && !model.definition.isAudit && check.source === undefined ? nameOf(model) : scope.table;
  const findings = findingsOf(check, { ...scope, table, bindings: rebind(scope.bindings), sliverOf: undefined });
  const query =
    definitions.length > 0 ? `WITH ${definitions.join(',\n')}\nSELECT * FROM (${findings}) AS found` : findings;
  const { zone } = scope.bindings.times;
  return zone === UTC ? query : `SET TimeZone = '${zone}';\n${query}`;
}
