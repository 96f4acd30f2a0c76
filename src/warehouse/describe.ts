import type { Column } from '../model/definition.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import { typedNull } from './relations.ts';
import type { Transaction } from './transaction.ts';

/** The columns that a query would yield, without running it or writing anything. A domain shows as its base type. */
export async function describeColumns(tx: Transaction, query: Sql): Promise<Column[]> {
  const [{ fields } = { fields: [] }] = await tx.run(sql`SELECT * FROM (${query}) AS described WHERE FALSE`);
  const types = fields.map(({ dataTypeID, dataTypeModifier }) => sql`format_type(${dataTypeID}, ${dataTypeModifier})`);
  const [named] = await tx.run(sql`SELECT ${join(types)}`);
  return fields.map(({ name }, i) => ({ name, type: named?.rows[0]?.[i] ?? '' }));
}

/** A column that one side lacks has no type there. */
export interface ColumnDifference {
  readonly name: string;
  readonly was?: string;
  readonly now?: string;
}

/** By name, in any order. */
export function compareColumns(before: readonly Column[], after: readonly Column[]): ColumnDifference[] {
  const typesOf = (columns: readonly Column[]) => new Map(columns.map(({ name, type }) => [name, type]));
  const [old, next] = [typesOf(before), typesOf(after)];
  return [...new Set([...old.keys(), ...next.keys()])]
    .map((name) => ({ name, was: old.get(name), now: next.get(name) }))
    .filter(({ was, now }) => was !== now);
}

/** The promised columns that a table lacks, or has with another type. It may have more. */
export async function findUnmetColumns(tx: Transaction, table: Sql, promised: readonly Column[]) {
  const wanted = await describeColumns(tx, sql`SELECT ${join(promised.map(typedNull))}`);
  const found = await describeColumns(tx, sql`SELECT * FROM ${table}`);
  return compareColumns(wanted, found).flatMap(({ name, was, now }) =>
    was ? [{ name, fault: `column ${name} is ${now ? `${now}, not ${was}` : 'missing'}` }] : [],
  );
}
