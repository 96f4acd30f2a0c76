import type { Node, SelectStmt } from 'libpg-query';
import { as, endsInStar, nameParts, typeOf } from '../tree.ts';
import { unclear } from './term.ts';

interface Naming {
  readonly name: string;
  /** A cast or a CASE around it puts its own name in place. */
  readonly isWeak?: true;
}

const ANONYMOUS: Naming = { name: '?column?', isWeak: true };

/** The name that PostgreSQL gives a column without AS. For the rarer kinds of expression, none is claimed. */
export function columnName(expression: Node | undefined): string | undefined {
  return naming(expression)?.name;
}

function naming(node: Node | undefined): Naming | undefined {
  if (!node) return ANONYMOUS;
  if ('ColumnRef' in node) return lastName(node.ColumnRef.fields);
  if ('FuncCall' in node) return lastName(node.FuncCall.funcname);
  if ('A_Indirection' in node) return lastName(node.A_Indirection.indirection) ?? naming(node.A_Indirection.arg);
  if ('CollateClause' in node) return naming(node.CollateClause.arg);
  if ('TypeCast' in node) return unlessWeak(node.TypeCast.arg, nameParts(node.TypeCast.typeName?.names).at(-1) ?? '');
  if ('CaseExpr' in node) return unlessWeak(node.CaseExpr.defresult, 'case');
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? { name: 'nullif' } : ANONYMOUS;
  if ('MinMaxExpr' in node) return { name: node.MinMaxExpr.op === 'IS_GREATEST' ? 'greatest' : 'least' };
  if ('SubLink' in node) {
    const { subLinkType, subselect } = node.SubLink;
    if (subLinkType === 'EXPR_SUBLINK') return firstColumn(as(subselect, 'SelectStmt'));
    if (subLinkType === 'EXISTS_SUBLINK') return { name: 'exists' };
    return subLinkType === 'ARRAY_SUBLINK' ? { name: 'array' } : ANONYMOUS;
  }
  switch (typeOf(node)) {
    case 'A_Const':
    case 'BoolExpr':
    case 'BooleanTest':
    case 'NullTest':
      return ANONYMOUS;
    case 'A_ArrayExpr':
      return { name: 'array' };
    case 'CoalesceExpr':
      return { name: 'coalesce' };
    case 'GroupingFunc':
      return { name: 'grouping' };
    case 'RowExpr':
      return { name: 'row' };
    default:
      return undefined;
  }
}

function lastName(parts: readonly Node[] = []): Naming | undefined {
  const name = parts.flatMap((part) => as(part, 'String')?.sval ?? []).at(-1);
  return name === undefined ? undefined : { name };
}

function unlessWeak(inner: Node | undefined, name: string): Naming | undefined {
  const found = naming(inner);
  return found?.isWeak ? { name, isWeak: true } : found;
}

function firstColumn(select: SelectStmt | undefined): Naming | undefined {
  if (select?.larg) return firstColumn(select.larg);
  const target = as(select?.targetList?.[0], 'ResTarget');
  if (!target || endsInStar(target.val)) unclear('the name of a subquery');
  const name = target.name ?? columnName(target.val);
  return name === undefined ? undefined : { name };
}
