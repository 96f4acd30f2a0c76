import { fail, ProjectError, type Place } from '../errors.ts';
import type { NamedConnection } from '../project/connections-config.ts';
import { bindModels } from '../sql/bind.ts';
import { tokenize, type Fragment } from '../sql/tokens.ts';
import { typeOf } from '../sql/tree.ts';

const notOneSelect = (place: Place): never =>
  fail(place, 'the query must be one SELECT that only reads', 'Remove whatever else it holds.');

const hasVariable = (place: Place, name: string): never =>
  fail(
    place,
    `${name} has no value on another connection`,
    'Remove it. tidemark selects the intervals itself, by source_time_column.',
  );

/** The tables that a query for another database reads. Throws unless it is one SELECT. Without a type, of any engine. */
export async function tablesOfQuery(
  text: string,
  type: NamedConnection['type'] | undefined,
  { file, line }: Place,
): Promise<string[]> {
  const place = { file, line };
  if (type === 'postgres') return postgresTables(text, place);
  if (type !== undefined) return mysqlTables(text, place);
  try {
    return postgresTables(text, place);
  } catch (error) {
    if (!(error instanceof ProjectError)) throw error;
    return mysqlTables(text, place);
  }
}

function postgresTables(text: string, place: Place): string[] {
  const macro = tokenize({ ...place, text }).find(({ type }) => type === 'macro');
  if (macro) hasVariable(place, macro.text);
  return requireSelect({ ...place, text });
}

/** Of PostgreSQL's SQL. Gives the tables that it reads. */
export function requireSelect(query: Fragment): string[] {
  const { tree, references } = bindModels({ ...query, holes: [] }, () => false);
  if (typeOf(tree) !== 'SelectStmt' || references.some(({ isRead }) => !isRead)) notOneSelect(query);
  return [...new Set(references.map(({ name }) => name))];
}

interface MysqlNode {
  readonly type?: string;
  readonly name?: string;
  readonly prefix?: string;
  readonly locking_read?: unknown;
  readonly with?: readonly { readonly name: { readonly value: string } }[] | null;
}

function nodesIn(value: unknown): MysqlNode[] {
  if (Array.isArray(value)) return value.flatMap(nodesIn);
  return typeof value === 'object' && value !== null ? [value, ...nodesIn(Object.values(value))] : [];
}

/** Each grammar takes some SQL that the other refuses. */
async function parseMysql(text: string, place: Place) {
  let line = 1;
  for (const database of ['mysql', 'mariadb']) {
    const grammar =
      database === 'mysql' ? import('node-sql-parser/build/mysql.js') : import('node-sql-parser/build/mariadb.js');
    const { Parser } = (await grammar).default;
    try {
      return new Parser().parse(text, { database });
    } catch (error) {
      line = (error as { location?: { start: { line: number } } }).location?.start.line ?? line;
    }
  }
  return fail(
    place,
    `line ${line} of the query cannot be read as MySQL`,
    'Correct it. If the server accepts it, make it a view there, and name that as source.',
  );
}

async function mysqlTables(text: string, place: Place): Promise<string[]> {
  const { ast, tableList } = await parseMysql(text, place);
  const [statement, another] = [ast].flat();
  const nodes = nodesIn(statement);
  if (another || statement?.type !== 'select' || nodes.some((node) => node.type === 'into' || node.locking_read))
    notOneSelect(place);
  const variable = nodes.find(({ type, prefix }) => type === 'var' && prefix === '@');
  if (variable) hasVariable(place, `@${variable.name ?? ''}`);
  const ctes = new Set(nodes.flatMap((node) => node.with?.map(({ name }) => name.value) ?? []));
  const tables = tableList.map((entry) => entry.replace(/^\w+::(null::)?/, '').replace('::', '.'));
  return [...new Set(tables)].filter((table) => !ctes.has(table));
}
