import type { Node } from 'libpg-query';
import { as } from '../tree.ts';
import { expressionTerm } from './expression.ts';
import { findField, positional } from './fields.ts';
import { anyOf, findLocalColumn, resolveBareName, type Scope } from './scope.ts';
import { derive, unclear, type Field, type Term } from './term.ts';

/** In ORDER BY and DISTINCT ON, a bare name is an output column before it is an input. */
export function sortKey(key: Node | undefined, outputs: readonly Field[], scope: Scope): Term {
  const name = bareName(key);
  const output = name === undefined ? undefined : findField(outputs, name);
  if (name === undefined || !output) return ordinal(key, outputs) ?? expressionTerm(key, scope);
  return output.isSure ? output.term : anyOf([output.term, ...inputIfAny(scope, name)]);
}

/** In GROUP BY it is the other way round. */
export function groupingKey(key: Node, outputs: readonly Field[], scope: Scope): Term {
  const [set, row] = [as(key, 'GroupingSet'), as(key, 'RowExpr')];
  const members = (keys: readonly Node[] = []) => keys.map((member) => groupingKey(member, outputs, scope));
  if (set) return derive(set.kind, members(set.content));
  if (row?.row_format === 'COERCE_IMPLICIT_CAST') return derive('together', members(row.args));

  const name = bareName(key);
  const input = name === undefined ? undefined : findLocalColumn(scope, name);
  if (input?.isSure) return input.term;
  return anyOf([...(input ? [input.term] : []), sortKey(key, outputs, scope)]);
}

function bareName(key: Node | undefined): string | undefined {
  const [first, second] = as(key, 'ColumnRef')?.fields ?? [];
  return second ? undefined : as(first, 'String')?.sval;
}

function ordinal(key: Node | undefined, outputs: readonly Field[]): Term | undefined {
  const position = as(key, 'A_Const')?.ival?.ival;
  return position === undefined
    ? undefined
    : (positional(outputs, position)[position - 1]?.term ?? unclear('an ordinal'));
}

function inputIfAny(scope: Scope, name: string): Term[] {
  const isInput = (from: Scope | undefined): boolean =>
    from !== undefined &&
    (findLocalColumn(from, name) !== undefined || from.items.some((item) => item.name === name) || isInput(from.outer));
  return isInput(scope) ? [resolveBareName(scope, name)] : [];
}
