import { builtBy, sandbox } from '../support/sandbox.ts';
import { baseRows, Genes, randomFrom, randomQuery } from './random-query.ts';

const SEED = process.env.TEST_SEED ?? 'tidemark';
const GRAPHS = 3;
const MODELS = 60;
const ROUNDS = 5;

/** Two roots, then models that each read earlier ones. */
function projectOf(genes, rootSalts) {
  const models = Object.entries(rootSalts).map(([name, salts]) => {
    return { name, kind: 'FULL', sql: baseRows(salts), columns: Object.keys(salts) };
  });
  for (let i = models.length; i < MODELS; i++) {
    // Mostly near the roots, since a change of rows rebuilds everything below it and so tests nothing there.
    const tables = [...models.slice(0, 2), ...models.slice(0, 2), ...models.slice(0, 6)];
    const kind = genes.pick(`${i}.kind`, ['FULL', 'FULL', 'FULL', 'VIEW']);
    models.push({ name: `m.n${i}`, kind, ...randomQuery(genes, i, tables, genes.pick(`${i}.depth`, [0, 0, 1])) });
  }
  return models;
}

test.each(Array.from({ length: GRAPHS }, (_, i) => `${SEED}/${i}`))(
  'random edits leave every model equal to a fresh build, and a second plan empty (%s)',
  async (seed) => {
    const box = await sandbox({ sql: 'SET jit = off; CREATE SCHEMA fresh' });
    const random = randomFrom(seed);
    const roots = { 'm.n0': { a: 1, b: 2, c: 3, id: 0 }, 'm.n1': { b: 4, a: 5, d: 6, id: 0 } };
    const rowsOf = async (name) => (await box.sql(`SELECT row_to_json(t) FROM ${name} t`)).flat().sort();
    let [genes, spared] = [new Genes(seed), 0];

    for (let round = 0; round < ROUNDS; round++) {
      const models = projectOf(genes, roots);
      for (const { name, kind, sql } of models) box.model(name, `kind ${kind}`, sql);
      const plan = await box.plan();
      spared += models.filter(({ name, kind }) => kind === 'FULL' && !builtBy(plan).includes(name)).length;
      if (!plan.isEmpty) await box.deploy();
      expect((await box.plan()).isEmpty).toBe(true);

      for (const { name, sql } of models) {
        const fresh = name.replace('m.', 'fresh.');
        await box.sql(`DROP TABLE IF EXISTS ${fresh}; CREATE TABLE ${fresh} AS ${sql.replace(/\bm\./g, 'fresh.')}`);
        expect({ round, sql, rows: await rowsOf(name) }).toEqual({ round, sql, rows: await rowsOf(fresh) });
      }

      genes = genes.edited(random, 8);
      // Each column in turn gets new values, or is added.
      for (const [root, { id, ...salts }] of Object.entries(roots))
        roots[root] = { ...salts, ['abcd'[round % 4]]: random(), id };
    }
    expect(spared).toBeGreaterThan(ROUNDS * 2);
  },
);
