import type { SelectStmt } from 'libpg-query';
import { fail, required, type Place } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { bindModels, type BoundStatement } from '../sql/bind.ts';
import { foldIdentifier } from '../sql/names.ts';
import { locationsIn, parseStatement } from '../sql/parse.ts';
import { render, type Bindings } from '../sql/template.ts';
import { countLines, identifier, sql, verbatim, type Sql } from '../sql/text.ts';
import { tokenize, type Fragment } from '../sql/tokens.ts';
import { as, typeOf, type NodeType } from '../sql/tree.ts';
import { DECLARATIONS } from '../warehouse/declarations.ts';
import { querySql, sessionSettings } from '../warehouse/relations.ts';
import type { Statement } from '../warehouse/transaction.ts';
import { listSome, suggest } from '../words.ts';
import { freezeClock, timesOf } from './clock.ts';
import { tableKey } from './table-key.ts';
import type { TestCase } from './test-case.ts';

/** A model's SQL as one test runs it, with a temporary table for each table that it names. */
export interface Subject {
  /** The temporary table of each input that is read. */
  readonly tables: ReadonlyMap<string, Sql>;
  /** These come before the fixtures, which are read in the model's time zone. */
  readonly settings: readonly Statement[];
  readonly setUp: readonly Statement[];
  /** One for each of the test's outputs. */
  readonly queries: readonly (Statement & { readonly isOrdered: boolean })[];
}

/** These would reach real tables. One that makes a scratch table runs only if that is needed. */
const ON_TABLES: readonly NodeType[] = ['CreateStmt', 'CreateSeqStmt', 'DropStmt', 'ViewStmt'];

/** Two tests that declare the same functions in another order would deadlock. */
const TAKE_TURNS = sql`SELECT pg_advisory_xact_lock(hashtext('tidemark unit tests'))`;

export function subjectOf(definition: Definition, test: TestCase): Subject {
  if (!definition.query) fail(test.model, `${definition.name} has no query to test`, 'Check its rows with audits.');
  const query = bindModels(definition.query, () => true);
  const { statements, scratch } = preStatementsFor(query, definition, test);
  const tables = new Map<string, Sql>();
  const read = [query, ...statements].flatMap(({ references }) => references.map(({ name }) => name));
  for (const name of read) if (!tables.has(name)) tables.set(name, identifier('pg_temp', `input_${tables.size}`));
  const missing = [...tables.keys()].filter((name) => !scratch.has(name) && !test.inputs.has(name));
  if (missing.length > 0) {
    const hint = 'A test reads no real table. Add rows under inputs, or [] for none.';
    fail(test, `${definition.name} reads ${listSome(missing)}, for which this test has no input`, hint);
  }

  const times = timesOf(test, definition.schedule.zone);
  const bindings: Bindings = { times, relation: ({ model }) => required(tables.get(model), model) };
  const functions = new Set<Sql>();
  const finish = (text: Sql, origin: Place): Statement => {
    if (!times.isFrozen) return { sql: text, origin };
    const frozen = freezeClock({ ...origin, text }, times);
    for (const made of frozen.functions) functions.add(made);
    return { sql: frozen.text, origin };
  };
  const { template } = query;
  const before = statements.map((statement) => finish(render(statement.template, bindings), statement.template));
  const queries = test.outputs.map((output) => {
    const { text, select } =
      output.cte === undefined
        ? { text: querySql({ ...definition, query: template }, bindings), select: as(query.tree, 'SelectStmt') }
        : cteQuery({ ...template, text: render(template, bindings) }, output.cte, output);
    return { ...finish(text, template), isOrdered: select?.sortClause !== undefined };
  });
  const first = [...(before.length > 0 ? [TAKE_TURNS] : []), ...functions];
  return {
    tables: new Map([...tables].filter(([name]) => !scratch.has(name))),
    settings: sessionSettings(definition),
    setUp: [...first.map((text) => ({ sql: text })), ...before],
    queries,
  };
}

/** Those that declare functions, types and settings, and those that make and fill a scratch table that is needed. */
function preStatementsFor(query: BoundStatement, definition: Definition, { inputs }: TestCase) {
  const all = definition.preStatements.map((template) => bindModels(template, () => true));
  const real = new Set([
    definition.name,
    ...definition.parents,
    ...definition.sources.map(({ name }) => tableKey(name)),
  ]);
  const writes = ({ references }: BoundStatement, table: string) =>
    references.some(({ name, isRead }) => !isRead && name === table);
  const scratch = new Set<string>();
  const chosen = new Set([
    query,
    ...all.filter(({ tree }) => DECLARATIONS.has(typeOf(tree)) && !ON_TABLES.includes(typeOf(tree))),
  ]);
  for (const { references } of chosen) {
    for (const { name } of references) {
      if (real.has(name) || inputs.has(name)) continue;
      for (const writer of all.filter((statement) => writes(statement, name))) {
        scratch.add(name);
        chosen.add(writer);
      }
    }
  }
  return { statements: all.filter((statement) => chosen.has(statement)), scratch };
}

/** The query's WITH clause, followed by a read of one CTE. */
function cteQuery(query: Fragment, wanted: string, place: Place): { text: Sql; select?: SelectStmt } {
  const clause = as(parseStatement(query), 'SelectStmt')?.withClause;
  const ctes = (clause?.ctes ?? []).flatMap((node) => as(node, 'CommonTableExpr') ?? []);
  const names = ctes.map(({ ctename = '' }) => ctename);
  const cte = ctes[names.indexOf(wanted)] ?? ctes[names.indexOf(foldIdentifier(wanted))];
  if (!cte) {
    const known = names.length > 0 ? `It has ${names.join(', ')}.` : 'Only those of the outermost WITH can be tested.';
    fail(place, `the model has no CTE ${wanted}`, suggest(wanted, names) ?? known);
  }
  const indexOf = locationsIn(query.text);
  const [start, last] = [indexOf(clause?.location), indexOf(ctes.at(-1)?.location)];
  let [depth, stage] = [0, 'name'];
  const body = tokenize(query).find((token) => {
    if (token.start < last) return false;
    const word = token.text.toLowerCase();
    if (stage === 'done' && /^(select|values|table|\()$/.test(word)) return true;
    if (word === 'as' && stage === 'name') stage = 'query';
    if (word === '(') depth++;
    if (word === ')' && --depth === 0 && stage === 'query') stage = 'done';
    return false;
  });
  const withClause = '\n'.repeat(countLines(query.text.slice(0, start))) + query.text.slice(start, body?.start);
  return {
    text: sql`${verbatim(withClause)} SELECT * FROM ${identifier(cte.ctename ?? '')}`,
    select: as(cte.ctequery, 'SelectStmt'),
  };
}
