import type { Node, SelectStmt } from 'libpg-query';
import { as, canonicalTree, endsInStar, nameParts } from '../tree.ts';
import { columnName } from './column-name.ts';
import { declareCtes } from './ctes.ts';
import { expressionTerm, windowDefinition } from './expression.ts';
import { positional } from './fields.ts';
import { fromClause } from './from.ts';
import { groupingKey, sortKey } from './keys.ts';
import { findItem, Level, reach, type Scope } from './scope.ts';
import { derive, deriveUnordered, termsOf, unclear, type Field, type Relation, type Term } from './term.ts';

/** A query before DISTINCT, ORDER BY and LIMIT, with the scope in which those are read. */
interface Body extends Relation {
  readonly scope: Scope;
}

const UNDERSTOOD: ReadonlySet<string> = new Set<keyof SelectStmt>([
  'all',
  'distinctClause',
  'fromClause',
  'groupClause',
  'groupDistinct',
  'havingClause',
  'larg',
  'limitCount',
  'limitOffset',
  'limitOption',
  'op',
  'rarg',
  'sortClause',
  'targetList',
  'valuesLists',
  'whereClause',
  'windowClause',
  'withClause',
]);

/** `onAnchor` is given the left side of a set operation before the right is read, which a recursive CTE needs. */
export function selectRelation(
  select: SelectStmt | undefined,
  outer: Scope,
  onAnchor?: (anchor: Relation) => void,
): Relation {
  if (!select || Object.keys(select).some((clause) => !UNDERSTOOD.has(clause))) unclear('a clause');
  const level = new Level(select.groupClause !== undefined);
  const empty: Scope = { context: outer.context, level, items: [], outer };
  if (select.withClause) declareCtes(select.withClause, empty);
  const body = select.larg
    ? setOperation(select, empty, onAnchor)
    : select.valuesLists
      ? values(select.valuesLists, empty)
      : plainSelect(select, empty);

  const { fields, scope } = body;
  // Order counts even without a limit, since an aggregate above may see it.
  const order = (select.sortClause ?? []).map((item) => {
    const { node, ...direction } = as(item, 'SortBy') ?? unclear('a sort key');
    return derive('sort', [sortKey(node, fields, scope), expressionTerm(direction, scope)]);
  });
  const distinct = distinctTerm(select.distinctClause, body);
  const limit = expressionTerm([select.limitOption, select.limitCount, select.limitOffset], scope);
  const isGrouped = level.isAggregated || level.hasGroupBy || select.havingClause !== undefined;
  const shapers = deriveUnordered('shapers', level.shapers);
  return { rows: derive(['select', isGrouped], [body.rows, shapers, distinct, derive('order', order), limit]), fields };
}

function distinctTerm(clause: readonly Node[] | undefined, { fields, scope }: Body): Term | undefined {
  if (!clause) return undefined;
  // A plain DISTINCT parses as a list of one empty node.
  if (canonicalTree(clause) === '[{}]') return deriveUnordered('distinct', termsOf(fields));
  return derive(
    'distinct on',
    clause.map((key) => sortKey(key, fields, scope)),
  );
}

function plainSelect(select: SelectStmt, empty: Scope): Body {
  const { rows, scope } = fromClause(select.fromClause ?? [], empty);
  for (const node of select.windowClause ?? []) {
    const window = as(node, 'WindowDef') ?? unclear('a window');
    scope.level.windows.set(window.name ?? '', windowDefinition(window, scope));
  }
  const fields = (select.targetList ?? []).flatMap((target) => targetFields(target, scope));
  const where = expressionTerm(select.whereClause, scope);
  const groups = derive(
    ['group', select.groupDistinct],
    (select.groupClause ?? []).map((key) => groupingKey(key, fields, scope)),
  );
  const having = expressionTerm(select.havingClause, scope);
  return { rows: derive('plain', [rows, where, groups, having]), fields, scope };
}

function targetFields(target: Node, scope: Scope): readonly Field[] {
  const { name, val } = as(target, 'ResTarget') ?? unclear('a target');
  if (!endsInStar(val)) return [{ name: name ?? columnName(val), term: expressionTerm(val, scope) }];
  const reference = as(val, 'ColumnRef');
  if (!reference) return [{ term: expressionTerm(val, scope), isMany: true }];

  const qualifier = nameParts(reference.fields).slice(0, -1);
  const found = qualifier.length > 0 ? (findItem(scope, qualifier) ?? unclear('a qualifier')) : undefined;
  const fields = found?.item.fields ?? scope.items.flatMap((item) => (item.isJoined ? [] : item.fields));
  if (!found?.distance) return fields;
  return fields.map((field) => ({ ...field, term: reach(scope, found.distance, { term: field.term, isSure: true }) }));
}

function setOperation({ op, all, larg, rarg }: SelectStmt, scope: Scope, onAnchor?: (anchor: Relation) => void): Body {
  const left = selectRelation(larg, scope);
  onAnchor?.(left);
  const right = selectRelation(rarg, scope);
  const others = positional(right.fields);
  const fields = positional(left.fields).map(({ name, term }, i) => ({
    name,
    term: derive('branches', [term, others[i]?.term]),
  }));
  // All but UNION ALL compare whole rows.
  const compared = op === 'SETOP_UNION' && all ? undefined : deriveUnordered('compared', termsOf(fields));
  return { rows: derive([op, all], [left.rows, right.rows, compared]), fields, scope };
}

function values(lists: readonly Node[], scope: Scope): Body {
  const rows = lists.map((list) => as(list, 'List')?.items ?? []);
  if (rows.some((row) => row.some(endsInStar))) unclear('a star in VALUES');
  const fields = (rows[0] ?? []).map((_, i) => ({
    name: `column${i + 1}`,
    term: expressionTerm(
      rows.map((row) => row[i]),
      scope,
    ),
  }));
  return { rows: derive(['values', rows.length]), fields, scope: { ...scope, items: [{ fields }] } };
}
