import type { FuncCall, Node, TypeCast } from 'libpg-query';
import { as, nameParts } from '../sql/tree.ts';

/** The nodes directly beneath a node or clause, except whole queries, which have names of their own. */
export function childrenOf(value: unknown): Node[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.values(value).flatMap((child: unknown) => {
    if (typeof child !== 'object' || child === null || 'SelectStmt' in child) return [];
    return /^[A-Z]/.test(Object.keys(child)[0] ?? '') ? [child as Node] : childrenOf(child);
  });
}

/** Every node of some clauses, without those of their subqueries. */
export function nodesIn(...clauses: readonly unknown[]): Node[] {
  const nodes = childrenOf(clauses);
  for (const node of nodes) for (const child of childrenOf(node)) nodes.push(child);
  return nodes;
}

/** The name of one of PostgreSQL's own functions. A function of another schema keeps its schema. */
export function functionName(call: FuncCall | undefined): string {
  return nameParts(call?.funcname)
    .join('.')
    .replace(/^pg_catalog\./, '');
}

export function castType({ typeName }: TypeCast): string {
  return typeName?.arrayBounds ? 'array' : (nameParts(typeName?.names).at(-1) ?? '');
}

/** A string constant in lower case, as units and fields of time are compared. */
export function wordOf(node: Node | undefined): string | undefined {
  return as(node, 'A_Const')?.sval?.sval?.trim().toLowerCase();
}

/** The two sides of an `=`. */
export function equated(node: Node): Node[] {
  const { kind, name, lexpr, rexpr } = as(node, 'A_Expr') ?? {};
  return kind === 'AEXPR_OP' && nameParts(name).at(-1) === '=' && lexpr && rexpr ? [lexpr, rexpr] : [];
}

/** The name that PostgreSQL gives to a column without an alias, unless it has to make one up. */
export function impliedName(node: Node | undefined): string | undefined {
  const inner = as(node, 'TypeCast')?.arg ?? as(node, 'CollateClause')?.arg;
  if (inner) return impliedName(inner);
  const path =
    as(node, 'ColumnRef')?.fields ?? as(node, 'A_Indirection')?.indirection ?? as(node, 'FuncCall')?.funcname;
  return nameParts(path).at(-1);
}

const AGGREGATES = new Set(
  `any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every json_agg
   json_object_agg jsonb_agg jsonb_object_agg max min range_agg range_intersect_agg regr_intercept regr_r2 regr_slope
   stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance xmlagg`.split(/\s+/),
);

export function callsIn(...clauses: readonly unknown[]): FuncCall[] {
  return nodesIn(...clauses).flatMap((node) => as(node, 'FuncCall') ?? []);
}

export function isAggregate(call: FuncCall): boolean {
  const hasAggregateSyntax = call.agg_star ?? call.agg_distinct ?? call.agg_order ?? call.agg_filter;
  return !call.over && (hasAggregateSyntax !== undefined || AGGREGATES.has(functionName(call)));
}
