import type { Node } from 'libpg-query';

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
export type NodeType = KeysOf<Node>;
export type NodeOf<Type extends NodeType> = Extract<Node, Record<Type, unknown>>[Type];

export function typeOf(node: Node): NodeType {
  return Object.keys(node)[0] as NodeType;
}

/** The node's fields, if it is of the given type. */
export function as<Type extends NodeType>(node: Node | undefined, type: Type): NodeOf<Type> | undefined {
  return (node as Partial<Record<Type, NodeOf<Type>>> | undefined)?.[type];
}

/** Every node of one type, at any depth. */
export function findAll<Type extends NodeType>(root: unknown, type: Type): NodeOf<Type>[] {
  const found: NodeOf<Type>[] = [];
  const visit = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    if (type in value) found.push((value as Record<Type, NodeOf<Type>>)[type]);
    for (const child of Object.values(value)) visit(child);
  };
  visit(root);
  return found;
}

/** The parts of a dotted name; `*` for a star. */
export function nameParts(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => as(node, 'String')?.sval ?? '*');
}

/** `*`, `t.*` or `(value).*` */
export function endsInStar(node: Node | undefined): boolean {
  const parts = as(node, 'ColumnRef')?.fields ?? as(node, 'A_Indirection')?.indirection;
  return as(parts?.at(-1), 'A_Star') !== undefined;
}

export function conjuncts(condition: Node | undefined): Node[] {
  const logic = as(condition, 'BoolExpr');
  if (logic?.boolop === 'AND_EXPR') return (logic.args ?? []).flatMap(conjuncts);
  return condition ? [condition] : [];
}

const POSITIONS = new Set([
  'location',
  'stmt_location',
  'stmt_len',
  'name_location',
  'list_start',
  'list_end',
  'rexpr_list_start',
  'rexpr_list_end',
]);

/** A tree as text that layout, comments and keyword case do not affect. */
export function canonicalTree(tree: unknown): string {
  return JSON.stringify(tree, (key, value: unknown) => (POSITIONS.has(key) ? undefined : value));
}
