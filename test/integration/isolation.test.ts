import { builtBy, DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const SHARED = `${EVENTS};
  CREATE TYPE raw.size AS ENUM ('small', 'large');
  CREATE TABLE raw.rates AS SELECT 2 AS rate;
  CREATE TABLE raw.log (what text);
  CREATE VIEW raw.recent AS SELECT id, day FROM raw.events;
  CREATE FUNCTION raw.rate() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT rate FROM raw.rates); END'`;

const scale = (name, body) =>
  `CREATE OR REPLACE FUNCTION raw.${name}(int) RETURNS int LANGUAGE sql AS 'SELECT ${body}'`;
const DEPLOYED = [scale('scale', '$1 * raw.rate()'), 'TRUNCATE raw.rates', 'INSERT INTO raw.rates VALUES (2)'];
const errorOf = async (job) => {
  const { error, models } = await (await job).wait();
  return JSON.stringify([error, models]);
};

async function shop() {
  const box = await sandbox({ sql: SHARED });
  const hooks = (before, after = []) =>
    box.configure(`before_all: ${JSON.stringify(before)}\nafter_all: ${JSON.stringify(after)}`);
  hooks(DEPLOYED);
  box.model('s.live', 'kind VIEW', "SELECT raw.scale(id) AS n, 'small'::raw.size AS size FROM raw.recent");
  box.model('s.daily', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  await box.deploy();
  const served = () =>
    box.value("SELECT concat_ws(' ', sum(n), min(size::text), (SELECT count(*) FROM s.daily)) FROM s.live");
  return { box, hooks, served };
}

test('G9: hooks that prod has not deployed leave what it computes and serves alone', async () => {
  const { box, hooks, served } = await shop();
  const before = await served();
  box.model('s.added', 'kind FULL', 'SELECT 1 AS id');

  for (const [statement, object] of [
    [scale('scale', '$1'), 'function scale'],
    ["CREATE OR REPLACE FUNCTION raw.rate() RETURNS int LANGUAGE sql AS 'SELECT 3'", 'function rate'],
    ["CREATE FUNCTION raw.scale(bigint) RETURNS int LANGUAGE sql AS 'SELECT 3'", 'function scale'],
    ['CREATE OR REPLACE VIEW raw.recent AS SELECT id, day FROM raw.events LIMIT 1', 'view raw.recent'],
    ['DROP TABLE raw.rates', 'table raw.rates'],
  ]) {
    hooks([...DEPLOYED, statement]);
    await expect(box.plan('dev')).rejects.toThrow(`config.yaml:8: before_all would change ${object}`);
  }
  for (const [statements, object] of [
    [[...DEPLOYED, 'UPDATE raw.rates SET rate = 3'], 'table raw.rates'],
    [DEPLOYED.slice(0, 2), 'table raw.rates'],
    [[...DEPLOYED, "ALTER TYPE raw.size RENAME VALUE 'small' TO 'tiny'"], 'type raw.size'],
    [[...DEPLOYED, 'DO $$ BEGIN DELETE FROM s.daily; END $$'], 'model s.daily'],
  ]) {
    hooks(statements);
    expect(await errorOf(box.apply('prod', { requireApproval: true }))).toContain(`before_all would change ${object}`);
  }
  expect(await served()).toBe(before);

  const ordinary = ['CREATE SCHEMA IF NOT EXISTS util', 'CREATE EXTENSION IF NOT EXISTS citext'];
  const added = (body) => [...ordinary, ...DEPLOYED, scale('n', body), 'INSERT INTO raw.log VALUES (@this_env)'];
  hooks(added('$1 * 5'), ['DELETE FROM raw.events', "INSERT INTO raw.log VALUES ('after')"]);
  box.model('s.added', 'kind VIEW', 'SELECT raw.n(1) AS id');
  await box.deploy('dev');
  expect((await box.sql('SELECT what FROM raw.log')).flat()).toEqual(['dev', 'after']);
  expect([await served(), await box.value('SELECT id FROM s__dev.added')]).toEqual([before, '5']);

  hooks(added('$1 * 6'));
  const waiting = await box.apply('prod', { requireApproval: true });
  await waiting.wait({ untilApproval: true });
  hooks(added('$1 * 7'));
  await expect(box.plan('dev')).rejects.toThrow('before_all would change function n');
  await waiting.approve();
  await waiting.result();

  hooks(added('$1 * 6').map((statement) => statement.replace('VALUES (2)', 'VALUES (4)')));
  const plan = await box.plan();
  expect([builtBy(plan), plan.warnings.join()]).toEqual([[], expect.stringContaining('before_all will run new')]);
  const alone = await box.apply('prod', { requireApproval: true });
  await alone.wait({ untilApproval: true });
  expect(await served()).toBe(before);
  await alone.approve();
  await alone.result();
  expect(await box.sql('SELECT rate, id FROM raw.rates, s.added')).toEqual([['4', '6']]);
});

test("G9: nor do a model's statements, though it may change what only it uses", async () => {
  const { box, served } = await shop();
  const before = await served();
  const own = (factor) =>
    `${scale('own', `$1 * ${factor}`)}; DROP TABLE IF EXISTS raw.scratch; CREATE TABLE raw.scratch AS SELECT raw.own(1) AS n;
     INSERT INTO raw.log VALUES ('own'); SELECT n FROM raw.scratch`;
  box.model('s.own', 'kind FULL', own(2));
  await box.deploy();

  box.model('s.own', 'kind FULL', own(3));
  box.model('s.view', 'kind VIEW', `${scale('scale', '0')}; SELECT 1 AS id`);
  box.model('s.table', 'kind FULL', 'SELECT id FROM raw.events;\nDELETE FROM raw.events');
  const error = await errorOf(box.apply('dev'));
  expect(error).toContain("s.view.sql:2: this model's statements would change function scale");
  expect(error).toContain("s.table.sql:3: this model's statements would change table raw.events");

  box.removeModel('s.table');
  box.model(
    's.view',
    'kind VIEW',
    'SELECT 1 AS id;\nON_VIRTUAL_UPDATE_BEGIN;\nDELETE FROM raw.rates;\nON_VIRTUAL_UPDATE_END;',
  );
  expect(await errorOf(box.apply('dev'))).toContain(
    's.view.sql:4: ON_VIRTUAL_UPDATE in dev would change table raw.rates',
  );
  box.removeModel('s.view');
  await box.deploy('dev');
  expect([await served(), await box.value('SELECT n FROM s__dev.own')]).toEqual([before, '3']);
});
