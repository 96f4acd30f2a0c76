import { ProjectError, required, TidemarkError } from '../errors.ts';
import type { Code } from '../model/code.ts';
import { canonicalName } from '../sql/names.ts';
import type { Template } from '../sql/template.ts';
import { sql, type Sql } from '../sql/text.ts';
import { typeOf } from '../sql/tree.ts';
import { isTransient } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Page, Services } from './protocol.ts';

/** What a project's code may read. */
export interface Readable {
  readonly models: readonly string[];
  readonly sources: readonly string[];
  /** Points the models at their tables. */
  readonly render: (query: Template) => Sql;
  /** The model that `@this_model` stands for. */
  readonly thisModel?: string;
  /** The rows that a check looks at. */
  readonly batch?: Sql;
}

const PAGE_ROWS = 5000;

/** Answers the queries of a project's code from a transaction, which it leaves as it found it. */
export async function withReader<T>(
  tx: Transaction,
  code: Code,
  readable: Readable,
  work: (services: Omit<Services, 'rows'>) => Promise<T>,
): Promise<T> {
  await tx.run(
    sql`SAVEPOINT tidemark_reader`,
    sql`SET LOCAL transaction_read_only = on`,
    // The code's own timeout takes the place of this.
    sql`SET LOCAL idle_in_transaction_session_timeout = 0`,
    sql`SET LOCAL cursor_tuple_fraction = 1`,
  );
  const deadline = Date.now() + code.timeout;
  let queue: Promise<unknown> = Promise.resolve();
  let [cursors, isOver] = [0, false];

  /** One at a time, and each under a savepoint, so that the code may catch an error and go on. */
  const inTurn = <Result>(step: () => Promise<Result>): Promise<Result> => {
    const turn = queue.then(async () => {
      if (isOver) throw new TidemarkError('this query came after the end of its call');
      const millis = Math.max(0, deadline - Date.now()) + 100;
      await tx.run(sql`SAVEPOINT tidemark_query`, sql`SET LOCAL statement_timeout = ${millis}`);
      try {
        const result = await step();
        await tx.run(sql`RELEASE tidemark_query`);
        return result;
      } catch (error) {
        if (!isTransient(error)) await tx.run(sql`ROLLBACK TO tidemark_query`, sql`RELEASE tidemark_query`);
        throw error;
      }
    });
    queue = turn.catch(() => undefined);
    return turn;
  };
  const declare = (query: Sql, values: readonly unknown[] = []) =>
    inTurn(async () => {
      await tx.rows(`DECLARE tidemark_${++cursors} NO SCROLL CURSOR FOR ${query}`, values);
      return cursors;
    });
  const fetch = (cursor: number) =>
    inTurn(async (): Promise<Page> => {
      const [result] = await tx.run(sql`FETCH ${PAGE_ROWS} FROM tidemark_${cursor}`);
      const { fields, rows } = required(result, 'page');
      const isLast = rows.length < PAGE_ROWS;
      if (isLast) await tx.run(sql`CLOSE tidemark_${cursor}`);
      return { columns: fields.map(({ name }) => name), rows, isLast };
    });

  try {
    return await work({
      open: async (text, values) => {
        if (!Array.isArray(values)) throw new TidemarkError("a query's values go in a list");
        return declare(readable.render(await bind(text, readable)), values);
      },
      openBatch: () => declare(required(readable.batch, 'batch')),
      fetch,
    });
  } finally {
    isOver = true;
    await queue;
    await tx.run(sql`ROLLBACK TO tidemark_reader`, sql`RELEASE tidemark_reader`);
  }
}

/** An undeclared model's name would reach prod's view of it, whatever the environment. So every table is declared. */
async function bind(written: unknown, { models, sources, thisModel }: Readable): Promise<Template> {
  if (typeof written !== 'string') throw new TidemarkError('query takes SQL as text, and then a list of values');
  // Most workers never parse SQL, and the parser is slow to load.
  const [{ bindModels }, { tokenize }] = await Promise.all([import('../sql/bind.ts'), import('../sql/tokens.ts')]);
  const fragment = { file: 'query', line: 1, text: written };
  try {
    let [text, at] = ['', 0];
    const holes: Template['holes'][number][] = [];
    for (const { text: word, start, end } of thisModel ? tokenize(fragment) : []) {
      if (word.toLowerCase() !== '@this_model' || !thisModel) continue;
      text += written.slice(at, start);
      holes.push({ type: 'model', model: thisModel, isThis: true, start: text.length, end: text.length });
      [text, at] = [text + thisModel, end];
    }
    const query = { ...fragment, text: text + written.slice(at), holes };
    const { tree, template, references } = bindModels(query, (name) => models.includes(name));
    if (typeOf(tree) !== 'SelectStmt' || references.some(({ isRead }) => !isRead))
      throw new TidemarkError('query takes one SELECT, and only reads');
    for (const { name, isModel } of references) {
      if (isModel || sources.includes(canonicalName(name) ?? name) || /^(pg_catalog|information_schema)\./.test(name))
        continue;
      throw new TidemarkError(`the query reads ${name}, which is not among its deps; add it there`);
    }
    return template;
  } catch (error) {
    const [problem] = error instanceof ProjectError ? error.problems : [];
    throw problem ? new TidemarkError(`in line ${problem.line} of the query: ${problem.message}`) : error;
  }
}
