// A model that reads itself must have columns before its query can say what they are.
import type { Node, SelectStmt } from 'libpg-query';
import { fail, required } from '../errors.ts';
import { areSameColumns, type Column, type Definition } from '../model/definition.ts';
import { columnName } from '../sql/lineage/column-name.ts';
import { parseStatement } from '../sql/parse.ts';
import type { Bindings } from '../sql/template.ts';
import { identifier, join, sql } from '../sql/text.ts';
import { as, nameParts } from '../sql/tree.ts';
import { readColumns } from './catalog.ts';
import { STAND_IN_PREFIX } from './column-checks.ts';
import { isTransient, SqlError } from './errors.ts';
import { shapeSql, typedNull } from './relations.ts';
import type { Transaction } from './transaction.ts';

const MAX_ROUNDS = 5;
const TRIAL = identifier('pg_temp', `${STAND_IN_PREFIX}itself`);
const REMEDY = 'This model reads itself, so its types must be known first: declare its columns, or cast each one.';

/** Compiles the query over a guess at its own columns, and then over what that gave, until the two agree. */
export async function bindItself(
  tx: Transaction,
  definition: Definition,
  bindings: Required<Bindings>,
): Promise<Bindings> {
  const query = required(definition.query, 'query');
  const over = (columns: readonly Column[]): Bindings => ({
    ...bindings,
    relation: (hole) =>
      hole.model === definition.name ? sql`(SELECT ${join(columns.map(typedNull))})` : bindings.relation(hole),
  });
  const inputs = [
    ...definition.parents.map((model) => bindings.relation({ type: 'model', model, start: 0, end: 0 })),
    ...definition.sources.map(({ name }) => name),
  ];
  let columns =
    definition.declaredColumns ??
    guessColumns(parseStatement(query), [...(await readColumns(tx, inputs)).values()].flat());

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const create = { sql: sql`CREATE VIEW ${TRIAL} AS ${shapeSql(definition, over(columns))}`, origin: query };
    await tx.run(create).catch((error: unknown) => {
      const mayBeOurs = error instanceof SqlError && !isTransient(error) && !definition.declaredColumns;
      if (mayBeOurs) fail(error.place ?? query, error.reported.message, REMEDY);
      throw error;
    });
    const found = required((await readColumns(tx, [TRIAL])).get(TRIAL), 'columns');
    await tx.run(sql`DROP VIEW ${TRIAL}`);
    if (areSameColumns(found, columns)) return over(columns);
    columns = found;
  }
  return fail(query, 'the types of its columns depend on each other', REMEDY);
}

/** A cast's type, or else that of an input's column of the same name, or else a number, as running totals are. */
function guessColumns(tree: Node, inputs: readonly Column[]): Column[] {
  const first = (select: SelectStmt | undefined): SelectStmt | undefined =>
    select?.larg ? first(select.larg) : select;
  const guesses = (first(as(tree, 'SelectStmt'))?.targetList ?? []).flatMap((target): readonly Column[] => {
    const { val, name = columnName(val) } = as(target, 'ResTarget') ?? {};
    if (name === undefined || nameParts(as(val, 'ColumnRef')?.fields).at(-1) === '*') return inputs;
    const { names, arrayBounds } = as(val, 'TypeCast')?.typeName ?? {};
    const cast = names && identifier(...nameParts(names)) + (arrayBounds ? '[]' : '');
    return [{ name, type: cast ?? inputs.find((column) => column.name === name)?.type ?? 'integer' }];
  });
  return [...new Map(guesses.map((column) => [column.name, column])).values()];
}
