import type { Definition } from '../model/definition.ts';
import { parseStatement } from '../sql/parse.ts';
import { modelsIn, render, type Bindings, type Template } from '../sql/template.ts';
import { sql, type Sql } from '../sql/text.ts';
import { as, typeOf, type NodeType } from '../sql/tree.ts';
import type { Statement } from './transaction.ts';

export const DECLARATIONS: ReadonlySet<NodeType> = new Set([
  'CompositeTypeStmt',
  'CreateDomainStmt',
  'CreateEnumStmt',
  'CreateExtensionStmt',
  'CreateFunctionStmt',
  'CreateSchemaStmt',
  'CreateSeqStmt',
  'CreateStmt',
  'DefineStmt',
  'DropStmt',
  'VariableSetStmt',
  'ViewStmt',
]);

/** The part of a pre-statement that the query may need in order to compile. It reads and writes no rows. */
export function declarationIn(
  statement: Template,
  { name }: Pick<Definition, 'name'>,
  bindings: Bindings,
): Statement[] {
  if (modelsIn(statement).includes(name)) return [];
  const tree = parseStatement(statement);
  const tableAs = as(tree, 'CreateTableAsStmt');
  if (!tableAs && !DECLARATIONS.has(typeOf(tree))) return [];
  const text = render(statement, bindings);
  return [
    {
      sql: tableAs ? sql`${text.replace(/\bwith\s+(no\s+)?data$/i, '') as Sql} WITH NO DATA` : text,
      origin: statement,
    },
  ];
}
