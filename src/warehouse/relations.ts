import { required } from '../errors.ts';
import type { Column, Definition } from '../model/definition.ts';
import { isScd } from '../model/kind.ts';
import type { Model } from '../model/model.ts';
import { render, type Bindings, type Template } from '../sql/template.ts';
import { identifier, join, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import type { Times } from '../sql/time-macros.ts';
import { UTC } from '../time/zone.ts';
import type { Statement } from './transaction.ts';

export const DATA_SCHEMA = 'tidemark_data';

export function physical(relation: string): Sql {
  return identifier(DATA_SCHEMA, relation);
}

/** Points every model name at the relation that this version of the model reads. */
export function bindingsOf({ name, definition, version }: Model, times: Omit<Times, 'zone'>): Required<Bindings> {
  return {
    times: { ...times, zone: definition.schedule.zone },
    ownTable: [DATA_SCHEMA, version.relation],
    relation: ({ model }) =>
      physical(model === name ? version.relation : required(version.inputs[model], `input ${model}`)),
  };
}

export function columnList(columns: readonly Column[]): Sql {
  return join(columns.map(({ name }) => identifier(name)));
}

export function collate({ collation }: Column): Sql {
  return verbatim(collation ? ` COLLATE ${collation}` : '');
}

export function columnDefinitions(columns: readonly Column[]): Sql {
  return join(columns.map((column) => sql`${identifier(column.name)} ${verbatim(column.type)}${collate(column)}`));
}

export function typedNull(column: Column): Sql {
  return sql`CAST(NULL AS ${verbatim(column.type)})${collate(column)} AS ${identifier(column.name)}`;
}

export function uncastSql({ name, query }: Definition, bindings: Bindings): Sql {
  return render(required(query, `query of ${name}`), bindings);
}

/**
 * A model's query, cast to the given columns if it declares any. Whatever goes before it must stay on one line, so
 * that errors keep their line numbers.
 */
export function querySql(definition: Definition, bindings: Bindings, castTo = definition.declaredColumns): Sql {
  const query = uncastSql(definition, bindings);
  if (!castTo) return query;
  // Under a contract, another type is a fault that a cast would hide.
  if (definition.contract?.isEnforced) return sql`SELECT ${columnList(castTo)} FROM (${query}) AS query`;
  const casts = castTo.map(
    ({ name, type }) => sql`CAST(${identifier('query', name)} AS ${verbatim(type)}) AS ${identifier(name)}`,
  );
  return sql`SELECT ${join(casts)} FROM (${query}) AS query`;
}

/** The query with all of the model's columns, for PostgreSQL to name their types. */
export function shapeSql(definition: Definition, bindings: Bindings): Sql {
  const { kind, asset } = definition;
  if (asset) return render(asset.shape, bindings);
  const query = querySql(definition, bindings);
  if (!isScd(kind)) return query;
  const validity = [kind.validFrom, kind.validTo].map((name) => typedNull({ name, type: kind.timeType }));
  return sql`SELECT *, ${join(validity)} FROM (${query}) AS query`;
}

export function userStatements(templates: readonly Template[], bindings: Bindings): Statement[] {
  return templates.map((template) => ({ sql: render(template, bindings), origin: template }));
}

export function setZone(zone: string): Sql {
  return sql`SET LOCAL TimeZone = ${literal(zone)}`;
}

export function sessionSettings({ settings, schedule: { zone }, file, line, lines }: Definition): Statement[] {
  const origin = { file, line: lines.session_properties ?? line };
  return [
    ...(zone === UTC ? [] : [{ sql: setZone(zone), origin: { file, line: lines.time_zone ?? line } }]),
    ...settings.map(([name, value]) => ({
      sql: sql`SELECT set_config(${literal(name)}, ${literal(value)}, true)`,
      origin,
    })),
  ];
}

export function hasStatements({ preStatements, postStatements, settings, schedule }: Definition): boolean {
  return preStatements.length + postStatements.length + settings.length > 0 || schedule.zone !== UTC;
}
