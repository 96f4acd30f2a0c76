import fc from 'fast-check';
import { checksum } from '../../src/foreign/checksum.ts';
import { readConnection } from '../../src/foreign/connect.ts';
import { connect } from '../../src/index.ts';
import { loadConfig } from '../../src/project/config.ts';
import { defer, Folder } from '../support/folder.ts';
import { mariadb, testWithMariadb } from '../support/mariadb.ts';
import { plainDiff, randomTables, refill } from '../support/plain-diff.ts';
import { sandbox } from '../support/sandbox.ts';

/** A warehouse that has the connections erp, a MariaDB, and twin, which is the warehouse again. */
async function systems(postgres, maria) {
  const erp = await mariadb(maria);
  const box = await sandbox({ sql: postgres });
  box.configure(`connections:\n  erp: {url: "${erp.url}"}\n  twin: {url: "{{ env_var('WAREHOUSE') }}"}`);
  const tidemark = await connect({ project: box.root });
  defer(() => tidemark.close());
  const diff = async (...args) => (await tidemark.tableDiff(...args)).diffs[0];
  return { box, erp, diff, read: (name, work) => readConnection(loadConfig({ project: box.root }), name, work) };
}

testWithMariadb('equal data has one checksum on both engines, in one read-only snapshot', async () => {
  // PostgreSQL's type, MariaDB's, and values: one spelling for both, or one for each.
  const types = [
    ['numeric(30, 6)', 'decimal(26, 2)', "'100'", "'-0.5'", "'0'", "'123456789012345678901234.1'"],
    ['numeric(8, 2)', 'int(8) zerofill', '100', '7'],
    ['boolean', 'boolean', 'true', 'false'],
    ['boolean', 'bit(1)', 'true', 'false'],
    ['float8', 'double', '0.1', '0.30000000000000004', '1e20', '-1.5e300', '1e-20', '0'],
    ['real', 'float', '0.1', '16777216'],
    ['date', 'date', "'2026-01-31'", "'0999-01-01'"],
    ['timestamp', 'datetime(6)', "'2026-01-10 00:00:00'", "'2026-01-01 10:20:30.120'"],
    ['timestamptz', 'timestamp NULL', ["'2026-01-01 00:00Z'", "'2026-01-01 05:30'"]],
    ['time', 'time(3)', "'10:00:00'", "'10:00:00.5'"],
    ['text', 'varchar(20) CHARACTER SET latin1', "'é'", "''", "'a '", "'null'", "'it''s'"],
    ['text', 'text CHARACTER SET utf8mb4', "'😀'", "'B'", "'a'"],
    ['char(4)', 'char(4)', "'ab'"],
    ['bytea', 'blob', ["'\\x00ff'", "X'00ff'"]],
    ['uuid', 'char(36)', "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"],
  ];
  const [postgres, maria] = [0, 1].map((engine) => {
    const rowAt = (i) => types.map((type) => [type[2 + i] ?? 'NULL'].flat().at(-engine));
    const rows = Array.from({ length: 7 }, (_, i) => `(${i}, ${rowAt(i)})`);
    return `CREATE TABLE t (id int, ${types.map((type, i) => `c${i} ${type[engine]}`)}); INSERT INTO t VALUES ${engine ? rows.reverse() : rows}`;
  });
  const { erp, diff, read } = await systems(postgres, maria);
  const sums = async (reader) => {
    const columns = await reader.columns(['t']);
    const selected = [columns, ...columns.map((column) => [column])].map((some) => checksum(reader.dialect, some));
    return (await reader.rows(`SELECT ${selected} FROM t`))[0];
  };
  const expected = await read('twin', sums);
  expect(await read('erp', sums)).toEqual(expected);
  const same = await diff('t', 'erp|t', { on: ['id'], stats: true });
  expect(same).toMatchObject({ equal: true, fetchedRows: 0, rows: { matching: 7 } });
  for (const { source, target } of same.stats) expect(target).toEqual(source);

  const seen = new Set([expected[0]]);
  for (const change of [
    'UPDATE t SET c1 = 107 - c1',
    'UPDATE t SET c0 = -c0',
    "UPDATE t SET c11 = 'A' WHERE id = 2",
    'UPDATE t SET c10 = NULL WHERE id = 1',
    'INSERT INTO t (id) VALUES (6), (6)',
  ]) {
    await read('erp', async (reader) => {
      await erp.sql(change);
      expect(seen).toContain((await sums(reader))[0]);
    });
    seen.add((await read('erp', sums))[0]);
  }
  expect(seen.size).toBe(6);

  for (const name of ['erp', 'twin']) {
    await expect(read(name, (reader) => reader.rows('DELETE FROM t'))).rejects.toThrow(/read.only/i);
    const text = "a'\\\n?é";
    const echo = ({ rows, dialect }) => rows(`SELECT ${dialect.literal(text)} AS ${dialect.identifier('a`"b')}`);
    expect(await read(name, echo)).toEqual([[text]]);
  }
});

testWithMariadb('across databases, only the rows that differ are fetched', async () => {
  const { box, erp, diff } = await systems(
    `CREATE TABLE orders AS SELECT id, 'n' || id AS note, id / 4.0 AS amount FROM generate_series(1, 20000) AS id;
     CREATE TABLE loose AS SELECT 1 AS id, 0.3::float8 AS f, '{"a": 1, "b": [2]}'::jsonb AS j, DATE '2026-01-01' AS d`,
    `CREATE TABLE Orders AS SELECT seq AS ID, concat('n', seq) AS note, seq / 4 AS amount FROM seq_1_to_20000;
     UPDATE Orders SET note = 'N7' WHERE id = 7; DELETE FROM Orders WHERE id = 8; INSERT INTO Orders VALUES (0, 'a\\0', 0);
     CREATE TABLE loose (id int, f double, j json, d datetime);
     INSERT INTO loose VALUES (1, 0.1e0 + 0.2e0, '{"b":[2],"a":1}', '2026-01-01')`,
  );
  const [found] = (await box.json('table_diff', `orders:erp|${erp.database}.Orders`, '-o', 'id', '--show-sample'))
    .diffs;
  expect(found).toMatchObject({
    rows: { source: 20_000, target: 20_000, matching: 19_998, different: 1, onlyInSource: 1, onlyInTarget: 1 },
    fetchedRows: 4,
    samples: [{ source: ['7', 'n7', '1.75'], target: ['7', 'N7', '1.75'], differing: ['note'] }, {}, {}],
  });
  expect(await diff('erp|Orders', 'twin|orders', { where: '"id" > 8' })).toMatchObject({ equal: true, fetchedRows: 0 });
  for (const on of [['id'], []]) expect((await diff('loose', 'erp|loose', { on })).rows).toMatchObject({ matching: 1 });

  // Enough to take several chunks.
  await erp.sql("ALTER TABLE Orders MODIFY note text; UPDATE Orders SET note = repeat('x', 200)");
  expect((await diff('orders', 'erp|Orders', { on: ['id'] })).rows).toMatchObject({ matching: 0, different: 19_999 });

  await expect(diff('orders', 'erp|nothing')).rejects.toThrow('There is no table or view erp|nothing.');
  box.configure(
    `connections:\n  erp: {url: "${erp.url}", password: hunter2}\n  tls: {url: "${erp.url}", sslmode: require}`,
  );
  const refused = await box.cli('table_diff', 'orders:erp|Orders');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('Access denied') });
  expect(refused.output).not.toMatch(new RegExp(`hunter2|${erp.password}`));
  expect((await box.cli('table_diff', 'orders:tls|Orders')).stderr).toContain('secure connection');
});

testWithMariadb('across databases, the counts are those of a plain diff in memory', async () => {
  const create = ['s', 't'].map((table) => `CREATE TABLE ${table} (k1 int, k2 varchar(5), a int, b text)`).join(';');
  const { box, erp, diff } = await systems(create, create);
  const routes = fc.constantFrom(['s', 'erp|t'], ['erp|s', 't'], ['erp|s', 'erp|t'], ['twin|s', 't']);
  await fc.assert(
    fc.asyncProperty(randomTables, routes, async ([[source, target], keyCount], route) => {
      for (const system of [box, erp]) await system.sql(`${refill('s', source)}; ${refill('t', target)}`);
      const { rows } = await diff(...route, { on: ['k1', 'k2'].slice(0, keyCount) });
      expect(rows).toEqual(plainDiff(source, target, keyCount));
    }),
    { seed: 6, numRuns: 60 },
  );
});

test("a connection's variables are needed only to open it, and its faults have a line", () => {
  const load = (text) => loadConfig({ project: new Folder({ 'config.yaml': `connections:\n${text}` }).root });
  const { connections } = load(`  ERP:\n    url: "{{ env_var('NOT_SET_ANYWHERE') }}"`);
  expect(connections.get('erp')).toThrow('config.yaml:3: the environment variable NOT_SET_ANYWHERE is not set');
  expect(load('  erp: {type: MariaDB, host: db, password: 007}').connections.get('erp')().password).toBe('007');
  expect(() => load('  erp:\n    host: db\n    pasword: x')).toThrow(/config.yaml:4: .*\n.*Did you mean password/);
  expect(() => load('  erp:\n    user: me')).toThrow('expected a url or a host');
  expect(() => load('  erp: {type: oracle, host: db}')).toThrow('config.yaml:2: connections.erp.type');
  expect(() => load('  - erp')).toThrow('connections: expected');
  expect(load('').connections.size).toBe(0);
});
