import type { Runner } from '../assets/runner.ts';
import type { OpenConnection } from '../foreign/connect.ts';
import type { Check } from '../model/check.ts';
import type { Column } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { splitName } from '../sql/names.ts';
import { render, type Bindings, type Template } from '../sql/template.ts';
import { identifier, join, sql, verbatim, type Sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import { eachInterval } from '../time/unit.ts';
import { timeColumnOf } from '../warehouse/time-column.ts';

/** The rows that checks look at. */
export interface CheckScope {
  readonly table: Sql;
  /** The model's own name, by which a check may qualify its columns. */
  readonly alias: string;
  /** Selects the batch. Without it, the whole table. */
  readonly filter?: Sql;
  readonly bindings: Bindings;
  /** Absent while a plan compiles the check, and for a source. */
  readonly model?: Model;
  readonly graph?: Graph;
  /** A batch is checking, so a check may store what it has seen. */
  readonly isBatch?: boolean;
  /** For a source: its name, and the scope of the model that reads it. */
  readonly source?: string;
  readonly reader?: CheckScope;
  /** The time that the rows cover, if the model is filled by interval. */
  readonly spans?: readonly Span[];
  /** The moment up to which the table should be complete. Default: the execution time. */
  readonly asOf?: number;
  /** The table's columns, if the batch is so small a part of it that looking up its keys beats a scan. */
  readonly sliverOf?: readonly Column[];
  /** Runs the checks that are TypeScript. */
  readonly runner?: Runner;
  /** The bad rows are to be taken out. */
  readonly isSieving?: boolean;
  /** Opens the other systems of record. */
  readonly connections?: OpenConnection;
}

/** A source's check looks at all of the source. */
export function scopeFor({ source }: Pick<Check, 'source'>, scope: CheckScope): CheckScope {
  if (source === undefined) return scope;
  const path = splitName(source) ?? [source];
  return { table: identifier(...path), alias: path.at(-1) ?? source, bindings: scope.bindings, source, reader: scope };
}

export function fromTable({ table, alias }: CheckScope): Sql {
  return sql`FROM ${table} AS ${identifier(alias)}`;
}

export function fromBatch(scope: CheckScope): Sql {
  return sql`${fromTable(scope)} WHERE ${scope.filter ?? sql`TRUE`}`;
}

/** In a check, `@this_model` is only the batch. */
export function renderIn(template: Template, scope: CheckScope): Sql {
  const { table, alias, filter, bindings } = scope;
  const batch = filter ? sql`(SELECT * FROM ${table} AS ${identifier(alias)} WHERE ${filter})` : table;
  return render(template, {
    ...bindings,
    relation: (hole) => (hole.isThis ? batch : (bindings.relation?.(hole) ?? table)),
  });
}

export interface Intervals {
  /** With `allow_partials`, the last may not have ended. */
  readonly spans: readonly Span[];
  /** Of a row's interval among them, from 1. */
  readonly position: Sql;
}

/** Each interval of the batch, unless its rows have no time column. */
export function intervalsOf({ model, spans = [] }: CheckScope): Intervals | undefined {
  const time = model && timeColumnOf(model);
  if (!time || spans.length === 0) return undefined;
  const each = eachInterval(spans, model.definition.schedule);
  const starts = sql`CAST(ARRAY[${join(each.map(({ start }) => time.bound(start)))}] AS ${verbatim(time.type)}[])`;
  return { spans: each, position: sql`width_bucket(${time.column}, ${starts})` };
}
