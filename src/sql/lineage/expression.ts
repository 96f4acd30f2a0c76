import type { A_Indirection, ColumnRef, FuncCall, Node, SelectStmt, WindowDef } from 'libpg-query';
import { as, canonicalTree, endsInStar, nameParts } from '../tree.ts';
import { columnName } from './column-name.ts';
import { findField, wholeRow } from './fields.ts';
import type { RoutineTraits } from './routines.ts';
import { chainOf, findItem, reach, resolveBareName, type Scope } from './scope.ts';
import { selectRelation } from './select.ts';
import { derive, termsOf, unclear, type Term } from './term.ts';

const OPERATOR_KEYS = new Set(['name', 'operName', 'useOp']);

/** Any part of a tree, with every name in it replaced by what it stands for. Nodes without names need no rule. */
export function expressionTerm(tree: unknown, scope: Scope): Term {
  const parts: Term[] = [];
  const mark = (term: Term) => ({ part: parts.push(term) });
  const rewriteKey = (key: string, value: unknown): unknown => {
    if (key === 'over') return mark(windowTerm(value as WindowDef, scope));
    if (!OPERATOR_KEYS.has(key) || !Array.isArray(value)) return rewrite(value);
    return [value, scope.context.routine(nameParts(value as Node[]))?.digest];
  };
  const rewrite = (value: unknown): unknown => {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map(rewrite);
    const term = specialTerm(value as Node, scope);
    if (term) return mark(term);
    const rewritten: Record<string, unknown> = {};
    for (const [key, child] of Object.entries(value)) rewritten[key] = rewriteKey(key, child);
    return rewritten;
  };
  const rewritten = rewrite(tree);
  // A plain reference has the term of its column, just as when a star or an ordinal reaches it.
  const isOnePart = typeof rewritten === 'object' && rewritten !== null && 'part' in rewritten;
  return (isOnePart ? parts[0] : undefined) ?? derive(canonicalTree([rewritten]), parts);
}

function specialTerm(node: Node, scope: Scope): Term | undefined {
  if ('ColumnRef' in node) return columnTerm(node.ColumnRef, scope);
  if ('FuncCall' in node) return callTerm(node.FuncCall, scope);
  if ('A_Indirection' in node) return indirectionTerm(node.A_Indirection, scope);
  if ('SelectStmt' in node) return subqueryTerm(node.SelectStmt, scope);
  if ('A_Const' in node) {
    const macro = scope.context.macroAt(node.A_Const.location);
    return macro === undefined ? undefined : derive(['macro', macro, canonicalTree(node)]);
  }
  if ('SubLink' in node && node.SubLink.subLinkType === 'EXISTS_SUBLINK') {
    return derive('exists', [selectRelation(as(node.SubLink.subselect, 'SelectStmt'), scope).rows]);
  }
  if ('A_Expr' in node) {
    const traits = scope.context.routine(nameParts(node.A_Expr.name));
    return traits && applied(traits, scope, () => expressionTerm(node.A_Expr, scope));
  }
  if ('JsonArrayAgg' in node || 'JsonObjectAgg' in node) {
    const call = as(node, 'JsonArrayAgg') ?? as(node, 'JsonObjectAgg');
    return applied({ role: call?.constructor?.over ? 'plain' : 'aggregate' }, scope, () => expressionTerm(call, scope));
  }
  // In XMLFOREST and XMLATTRIBUTES, a column's name becomes part of the value.
  if ('ResTarget' in node) {
    const { name, val } = node.ResTarget;
    return derive(['labelled', name ?? columnName(val)], [expressionTerm(val, scope)]);
  }
  return undefined;
}

function subqueryTerm(select: SelectStmt, scope: Scope): Term {
  const { rows, fields } = selectRelation(select, scope);
  return derive('subquery', [rows, ...termsOf(fields)]);
}

function columnTerm(reference: ColumnRef, scope: Scope): Term {
  const path = nameParts(reference.fields);
  const [name = '', isStar] = [path.at(-1), endsInStar({ ColumnRef: reference })];
  if (path.length === 1) return isStar ? unclear('a star') : resolveBareName(scope, name);

  const { item, distance } = findItem(scope, path.slice(0, -1)) ?? unclear('a qualifier');
  const row = () => reach(scope, distance, { term: wholeRow(item.fields), isSure: true });
  if (isStar) return derive('star', [row()]);
  const match = findField(item.fields, name);
  const traits = match?.isSure ? undefined : scope.context.routine([name]);
  if (match && !traits) return reach(scope, distance, { term: match.term, isSure: true });
  // Where `t` has no column `f`, `t.f` is `f(t)`.
  return applied(perhaps(traits), scope, () => derive(['attribute', name], [row()]));
}

/** `(value).f` too may be a call. */
function indirectionTerm(indirection: A_Indirection, scope: Scope): Term {
  const names = (indirection.indirection ?? []).flatMap((step) => as(step, 'String')?.sval ?? []);
  const called = names.flatMap((name) => scope.context.routine([name]) ?? []);
  return called.reduce<() => Term>(
    (inner, traits) => () => applied(perhaps(traits), scope, inner),
    () => expressionTerm(indirection, scope),
  )();
}

/** The traits of something that may be a call of this routine, or only a field. */
function perhaps(traits: RoutineTraits | undefined): RoutineTraits | undefined {
  return traits?.role === 'aggregate' ? { ...traits, role: 'unsure' } : traits;
}

function callTerm(call: FuncCall, scope: Scope): Term {
  const traits = scope.context.routine(nameParts(call.funcname));
  return applied(call.over ? { ...traits, role: 'plain' } : traits, scope, () => expressionTerm(call, scope));
}

/** Works out a call, and tells the SELECT that it belongs to what it does to the rows. */
function applied(traits: RoutineTraits | undefined, scope: Scope, evaluate: () => Term): Term {
  const { level, context } = scope;
  const { ownReferences, outerReferences } = level;
  let term = evaluate();
  if (traits?.digest) term = derive(['body', traits.digest], [term]);
  if (traits?.isVolatile ?? !traits) {
    // Two calls of random() are two values.
    const count = context.volatileCalls.get(term.hash) ?? 0;
    context.volatileCalls.set(term.hash, count + 1);
    term = derive(['volatile', count], [term]);
  }

  const role = traits?.role ?? 'unsure';
  // An aggregate of outer columns alone aggregates the outer query.
  const mayBeOuter = level.ownReferences === ownReferences && level.outerReferences > outerReferences;
  if (role === 'set') level.shapers.push(term);
  else if (role === 'aggregate' && !mayBeOuter) level.isAggregated = true;
  else if (role !== 'plain') {
    context.hasDoubts = true;
    for (const [distance, shaped] of (mayBeOuter ? chainOf(scope) : [scope]).entries())
      shaped.level.shapers.push(derive(['within', distance], [term]));
  }
  return term;
}

/** After OVER, a window with a `name` is only a reference. */
function windowTerm(window: WindowDef, scope: Scope): Term {
  return window.name === undefined ? windowDefinition(window, scope) : namedWindow(window.name, scope);
}

function namedWindow(name: string, { level }: Scope): Term {
  return level.windows.get(name) ?? unclear('a window');
}

export function windowDefinition({ name, refname, ...clauses }: WindowDef, scope: Scope): Term {
  return derive('window', [
    refname === undefined ? undefined : namedWindow(refname, scope),
    expressionTerm(clauses, scope),
  ]);
}
