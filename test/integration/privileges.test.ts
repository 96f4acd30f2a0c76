import { readFileSync } from 'node:fs';
import { faultsIn } from '../../bench/chaos/oracle.mjs';
import { dateOf, SOURCE, writeProject } from '../../bench/chaos/project.mjs';
import { inOneStatement } from '../../bench/chaos/readers.mjs';
import { connect } from '../../src/index.ts';
import { defer, eventually } from '../support/folder.ts';
import { AT_GATE, gateOf } from '../support/gate.ts';
import { sandbox } from '../support/sandbox.ts';

/** A database that gives PUBLIC nothing, and a role with the grants that the manual lists. */
async function lockedDown(options) {
  const box = await sandbox(options);
  box.role = await box.newRole();
  const grants = readFileSync('docs/production.md', 'utf8')
    .match(/^GRANT .* TO etl;/gm)
    .join('\n');
  await box.sql(`REVOKE ALL ON DATABASE ${box.database} FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;
    ${grants.replaceAll('etl', box.role).replaceAll('warehouse', box.database)}`);
  box.logInAs = async (username, more = '') => {
    box.url = Object.assign(new URL(box.url), { username, password: 'secret' }).href;
    box.configure();
    box.write({ '.env': `${readFileSync(`${box.root}/.env`, 'utf8')}${more}` });
    box.tidemark = await connect({ project: box.root });
    defer(() => box.tidemark.close());
    await box.startWorker();
  };
  return box;
}

test('the documented privileges are enough for every kind, from the first plan to the janitor', async () => {
  const box = await lockedDown({ sql: SOURCE });
  const { client } = await box.session();
  const url = Object.assign(new URL(box.url), { username: box.role, password: 'secret' }).href;
  const env = { TIDEMARK_DATABASE_URL: url, TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS };
  await box.logInAs(box.role);
  const at = { executionTime: dateOf(2) };
  for (const [environment, release] of [
    ['prod', { version: 1, logic: 1 }],
    ['dev', { version: 2, logic: 2 }],
    ['prod', { version: 2, logic: 2 }],
  ]) {
    writeProject(box.root, release, env);
    await box.deploy(environment, at);
  }
  await box.sql('UPDATE raw.events SET fix = 1');
  await box.deploy('prod', { ...at, restateModels: ['raw.events'] });
  await (await box.tidemark.apply(await box.tidemark.revert('prod', at))).result();
  expect((await box.run(dateOf(3))).phase).toBe('completed');
  await box.tidemark.invalidate('dev', { sync: true });
  await box.tidemark.janitor({ ignoreTtl: true });
  const seen = await inOneStatement((text) => client.query(text));
  expect([...faultsIn(seen, { days: 3, version: 1, logic: 1, fixes: [1, 1, 1] })]).toEqual([]);
});

test('a login that has nothing but the configured role can replace a large table, and cancel', async () => {
  const box = await lockedDown();
  const login = await box.newRole();
  await box.sql(`ALTER ROLE ${login} NOINHERIT; GRANT ${box.role} TO ${login};
    GRANT CONNECT ON DATABASE ${box.database} TO ${login}`);
  await box.logInAs(login, `TIDEMARK__GATEWAYS__MAIN__CONNECTION__ROLE=${box.role}\n`);
  box.model('s.large', 'kind FULL', `SELECT n FROM generate_series(1, 11000) AS n${AT_GATE}`);
  await box.deploy();
  expect(await box.run('2026-01-07')).toMatchObject({ phase: 'completed', error: null });
  expect(await box.sql(`SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname ~ '^tidemark'`)).toEqual([
    [box.role],
  ]);

  const gate = gateOf(box);
  await gate.shut();
  const run = await box.tidemark.run('prod', { executionTime: '2026-01-08' });
  await eventually(gate.waiting);
  await run.cancel();
  expect([(await run.wait()).phase, await gate.waiting()]).toEqual(['cancelled', undefined]);
});
