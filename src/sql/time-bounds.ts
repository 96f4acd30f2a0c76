import type { A_Expr, Node } from 'libpg-query';
import type { BoundStatement, NamedReference } from './bind.ts';
import { timeHolesIn } from './parse.ts';
import type { Template, TimeHole } from './template.ts';
import { as, conjuncts, findAll, nameParts } from './tree.ts';

/** `value >= bound` or `value <= bound`, however it was written. */
interface Bound {
  readonly value: Node | undefined;
  readonly bound: Node | undefined;
  readonly side: 'lower' | 'upper';
}

function boundsOf({ kind, name, lexpr, rexpr }: A_Expr): Bound[] {
  if (kind === 'AEXPR_BETWEEN') {
    const [lower, upper] = as(rexpr, 'List')?.items ?? [];
    return [
      { value: lexpr, bound: lower, side: 'lower' },
      { value: lexpr, bound: upper, side: 'upper' },
    ];
  }
  const operator = kind === 'AEXPR_OP' ? nameParts(name).at(-1) : undefined;
  if (operator !== '>=' && operator !== '<=') return [];
  const [greater, lesser] = operator === '>=' ? [lexpr, rexpr] : [rexpr, lexpr];
  return [
    { value: greater, bound: lesser, side: 'lower' },
    { value: lesser, bound: greater, side: 'upper' },
  ];
}

/** Finds the time macro that an expression consists of, casts aside. */
function macroFinder(template: Template): (node: Node | undefined) => TimeHole | undefined {
  const holeAt = timeHolesIn(template);
  return function find(node): TimeHole | undefined {
    const [cast, constant] = [as(node, 'TypeCast'), as(node, 'A_Const')];
    return cast ? find(cast.arg) : constant && holeAt(constant.location);
  };
}

/** For each model read, the columns that keep every read of it from the rows before the batch's start. */
export function columnsBoundByStart({ template, references }: BoundStatement): Record<string, string[]> {
  const macroOf = macroFinder(template);
  const columnsOf = ({ select, node }: NamedReference) =>
    conjuncts(select?.whereClause)
      .flatMap((condition) => as(condition, 'A_Expr') ?? [])
      .flatMap(boundsOf)
      .filter(({ side, bound }) => side === 'lower' && macroOf(bound)?.macro.startsWith('start_'))
      .flatMap(({ value }) => {
        const [column, table] = nameParts(as(value, 'ColumnRef')?.fields).reverse();
        const isOurs =
          table === undefined ? !isJoinedByName(select?.fromClause) : table === (node.alias?.aliasname ?? node.relname);
        return column !== undefined && isOurs && !node.alias?.colnames ? [column] : [];
      });

  const bound: Record<string, string[]> = {};
  for (const reference of references.filter(({ isModel }) => isModel)) {
    const columns = columnsOf(reference);
    bound[reference.name] = bound[reference.name]?.filter((column) => columns.includes(column)) ?? columns;
  }
  return bound;
}

/** Under USING or NATURAL, a bare column may belong to both sides. */
function isJoinedByName(from: Node[] | undefined): boolean {
  return findAll(from, 'JoinExpr').some((join) => join.isNatural ?? join.usingClause);
}

/** The `@end_ds` and `@end_date` that are inclusive upper bounds. Against a timestamp they mean midnight. */
export function inclusiveEndDates(template: Template, tree: Node): TimeHole[] {
  const macroOf = macroFinder(template);
  return findAll(tree, 'A_Expr')
    .flatMap(boundsOf)
    .filter(({ side, value }) => side === 'upper' && !isWholeDays(value))
    .flatMap(({ bound }) => macroOf(bound) ?? [])
    .filter(({ macro }) => macro === 'end_ds' || macro === 'end_date');
}

function isWholeDays(value: Node | undefined): boolean {
  const call = as(value, 'FuncCall');
  const field = as(call?.args?.[0], 'A_Const')?.sval?.sval ?? '';
  return nameParts(call?.funcname).at(-1) === 'date_trunc' && /^(day|week|month|quarter|year)s?$/i.test(field);
}
