import { sandbox } from '../support/sandbox.ts';
import { analyse, columnsOf, parent, routinesOf } from './analyse.ts';
import { baseRows, Genes, randomFrom, randomQuery } from './random-query.ts';

const SEED = process.env.TEST_SEED ?? 'tidemark';
const QUERIES = Number(process.env.TEST_QUERIES ?? 400);
const QUERY_EDITS = 20;

const TABLES = { 'm.one': { a: 1, b: 2, c: 3, id: 0 }, 'm.two': { b: 4, a: 5, d: 6, id: 0 } };

/** For each table: new values in each column, one more column, and another order. */
const EDITED_TABLES = Object.entries(TABLES).flatMap(([name, { id, ...columns }]) =>
  [
    ...['a', 'b', 'c', 'd'].map((column) => ({ ...columns, [column]: 9 })),
    Object.fromEntries(Object.entries(columns).reverse()),
  ].map((edited) => ({ ...TABLES, [name]: { ...edited, id } })),
);

test('whatever the edit, columns that keep their hashes keep their values', async () => {
  const box = await sandbox({ sql: 'CREATE SCHEMA m' });
  const { client } = await box.session();
  await client.query('SET jit = off');
  const routines = await routinesOf(client);

  async function evaluate(genes, tables) {
    const entries = Object.entries(tables);
    const known = entries.map(([name, columns]) => ({ name, columns: Object.keys(columns) }));
    const { sql } = randomQuery(genes, 'q', known, genes.pick('depth', [0, 0, 1, 1, 2]));
    const stored = entries.map(([name, columns]) => `${name.replace('.', '_')} AS MATERIALIZED (${baseRows(columns)})`);
    const result = await client.query(`WITH ${stored.join(', ')} SELECT * FROM (${sql.replace(/\bm\./g, 'm_')}) q`);
    const parents = entries.map(([name, columns]) => parent(name, columns));
    const { fingerprint } = analyse(sql, columnsOf(result), parents, routines);
    return { sql, tables, fingerprint, rows: result.rows, names: result.fields.map(({ name }) => name) };
  }

  let spared = 0;
  for (let i = 0; i < QUERIES; i++) {
    const [genes, random] = [new Genes(`${SEED}/${i}`), randomFrom(`${SEED}/${i}`)];
    const before = await evaluate(genes, TABLES);
    const edits = [
      ...EDITED_TABLES.map((tables) => [genes, tables]),
      ...Array.from({ length: QUERY_EDITS }, () => [genes.edited(random), TABLES]),
    ];
    for (const edit of edits) {
      const after = await evaluate(...edit);
      if (after.fingerprint.rows !== before.fingerprint.rows) continue;
      const kept = after.names.filter((_, at) => before.fingerprint.columns.includes(after.fingerprint.columns[at]));
      const valuesOf = ({ rows }) => rows.map((row) => JSON.stringify(kept.map((name) => row[name]))).sort();
      const edited = { kept, queries: [before.sql, after.sql], tables: after.tables };
      expect({ ...edited, values: valuesOf(after) }).toEqual({ ...edited, values: valuesOf(before) });
      if (after.sql !== before.sql || after.tables !== TABLES) spared++;
    }
  }
  // An analysis that spared nothing would pass the above.
  expect(spared).toBeGreaterThan(QUERIES * 5);
}, 400_000);
