import type { ColumnRef, Node, RangeVar, SelectStmt, WithClause } from 'libpg-query';
import { as, nameParts } from './tree.ts';

/** A table or view that a statement names. References to CTEs are left out. */
export interface TableReference {
  readonly node: RangeVar;
  /** Its columns are reached through its own name, so a replacement needs that name as an alias. */
  readonly needsAlias: boolean;
  readonly isRead: boolean;
  readonly isSampled: boolean;
  /** The SELECT in whose FROM clause it stands. */
  readonly select?: SelectStmt;
  /** Column references that reach it by its own name: `orders.id`, `shop.orders.id`. */
  readonly qualifiers: ColumnRef[];
  /** Its bare name would reach something else from one of those, or from its own FROM clause. */
  isShadowed: boolean;
}

interface FromItem {
  readonly name: string;
  readonly table?: TableReference;
}

interface Scope {
  readonly ctes: ReadonlySet<string>;
  readonly items: FromItem[];
  readonly outer?: Scope;
}

interface Statement {
  readonly withClause?: WithClause;
  readonly relation?: RangeVar;
  readonly fromClause?: Node[];
  readonly usingClause?: Node[];
  readonly sourceRelation?: Node;
}

const SCOPED = new Set(['SelectStmt', 'larg', 'rarg', 'InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt']);
const VISITED_FIRST = new Set([
  'withClause',
  'relation',
  'fromClause',
  'usingClause',
  'sourceRelation',
  'lockingClause',
]);

export function findTableReferences(tree: Node): TableReference[] {
  const found: TableReference[] = [];

  function addTable(node: RangeVar, scope: Scope, traits: Partial<TableReference>): void {
    const name = node.alias?.aliasname ?? node.relname ?? '';
    if (traits.isRead && !node.schemaname && scope.ctes.has(node.relname ?? '')) {
      scope.items.push({ name });
      return;
    }
    const defaults = { needsAlias: !node.alias, isRead: false, isSampled: false, isShadowed: false };
    const table = { node, qualifiers: [], ...defaults, ...traits };
    found.push(table);
    for (const twin of scope.items) {
      if (twin.name === name && twin.table?.needsAlias && table.needsAlias)
        twin.table.isShadowed = table.isShadowed = true;
    }
    scope.items.push({ name, table });
  }

  function visitFromItem(item: Node | undefined, scope: Scope, traits: Partial<TableReference>): void {
    const [table, join, sample] = [as(item, 'RangeVar'), as(item, 'JoinExpr'), as(item, 'RangeTableSample')];
    if (table) addTable(table, scope, traits);
    else if (join) {
      visitFromItem(join.larg, scope, traits);
      visitFromItem(join.rarg, scope, traits);
      visit(join.quals, scope);
    } else if (sample) {
      visitFromItem(sample.relation, scope, { ...traits, isSampled: true });
      visit(sample.args, scope);
    } else visit(item, scope);
    const name = (as(item, 'RangeSubselect') ?? as(item, 'RangeFunction') ?? join)?.alias?.aliasname;
    if (name) scope.items.push({ name });
  }

  function visitStatement(statement: Statement & SelectStmt, outer: Scope): void {
    const expressions = (statement.withClause?.ctes ?? []).map((node) => as(node, 'CommonTableExpr'));
    const ctes = expressions.length > 0 ? new Set(outer.ctes) : undefined;
    if (statement.withClause?.recursive) for (const cte of expressions) ctes?.add(cte?.ctename ?? '');
    const scope: Scope = { ctes: ctes ?? outer.ctes, items: [], outer };
    for (const cte of expressions) {
      visit(cte?.ctequery, scope);
      ctes?.add(cte?.ctename ?? '');
    }
    if (statement.relation) addTable(statement.relation, scope, {});
    // `TABLE x` parses as a SELECT whose star has no location, and takes no alias.
    const isTableCommand = as(statement.targetList?.[0], 'ResTarget')?.location === -1;
    const traits = { isRead: true, select: statement, ...(isTableCommand && { needsAlias: false }) };
    for (const item of statement.fromClause ?? statement.usingClause ?? [statement.sourceRelation]) {
      visitFromItem(item, scope, traits);
    }
    for (const key in statement) if (!VISITED_FIRST.has(key)) visitField(key, statement[key as keyof Statement], scope);
  }

  function visitColumn(column: ColumnRef, innermost: Scope): void {
    const [, table, schema] = nameParts(column.fields).reverse();
    if (table === undefined) return;
    let passedNamesake = false;
    for (let scope: Scope | undefined = innermost; scope; scope = scope.outer) {
      for (const item of scope.items) {
        if (item.name !== table) continue;
        const target = item.table?.needsAlias ? item.table : undefined;
        if (schema === undefined || (target && (target.node.schemaname ?? schema) === schema)) {
          target?.qualifiers.push(column);
          if (target && passedNamesake) target.isShadowed = true;
          return;
        }
        passedNamesake = true;
      }
    }
  }

  function visitField(key: string, value: unknown, scope: Scope): void {
    if (typeof value !== 'object' || value === null) return;
    if (key === 'ColumnRef') visitColumn(value, scope);
    else if (SCOPED.has(key)) visitStatement(value, scope);
    // The target of a utility statement, such as CREATE INDEX or GRANT.
    else if ('relname' in value) addTable(value as RangeVar, { ...scope, items: [] }, { needsAlias: false });
    else visit(value, scope);
  }

  function visit(value: unknown, scope: Scope): void {
    if (Array.isArray(value)) for (const item of value) visit(item, scope);
    else if (typeof value === 'object' && value !== null) {
      for (const key in value) visitField(key, (value as Record<string, unknown>)[key], scope);
    }
  }

  visit(tree, { ctes: new Set(), items: [] });
  return found;
}
