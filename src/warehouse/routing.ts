import type { Column } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { storedColumns, type Model } from '../model/model.ts';
import { identifier, join, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import { FOREVER } from '../time/span.ts';
import { collate, physical, typedNull } from './relations.ts';
import { timeColumnOf } from './time-column.ts';

/** The given columns of a table, in types that hold its values. One that it lacks is NULL. */
export function selectAs(wanted: readonly Column[], stored: readonly Column[], zone: string): Sql {
  return join(
    wanted.map((column) => {
      const own = stored.find(({ name }) => name === column.name);
      if (!own) return typedNull(column);
      const name = identifier(column.name);
      if (own.type === column.type && own.collation === column.collation) return name;
      return sql`CAST(${unambiguous(name, own.type, column.type, zone)} AS ${verbatim(column.type)})${collate(column)} AS ${name}`;
    }),
  );
}

/** A plain cast would read a local time in the reader's zone, and round a float or show its binary noise. */
function unambiguous(value: Sql, from: string, to: string, zone: string): Sql {
  if (/^(real|double precision)(\[\])?$/.test(from)) return sql`${value}::text`;
  if (from === 'date' && to === 'text') return sql`to_char(${value}::timestamp, 'YYYY-MM-DD')`;
  const isMadeInstant = to.endsWith(' with time zone') && !from.endsWith(' with time zone');
  return isMadeInstant ? sql`${value}::timestamp AT TIME ZONE ${literal(zone)}` : value;
}

/** Each era's rows for its own time. A bound is a literal of that table's time column, so no cast can misroute a row. */
export function routerQuery(router: Model, graph: Graph): Sql {
  const branches = graph.eras(router).map(({ table, start, end }, i) => {
    const time = timeColumnOf(table);
    const bounds = [
      time && i > 0 ? sql`${time.column} >= ${time.bound(start)}` : [],
      time && end < FOREVER ? sql`${time.column} < ${time.bound(end)}` : [],
    ].flat();
    const columns = selectAs(router.version.columns, storedColumns(table), table.definition.schedule.zone);
    const filter = bounds.length > 0 ? sql` WHERE ${join(bounds, ' AND ')}` : sql``;
    return sql`SELECT ${columns} FROM ${physical(table.version.relation)}${filter}`;
  });
  return verbatim(branches.join(' UNION ALL '));
}
