import { exec } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { down } from '../../src/local/service.ts';
import { defer, Folder } from '../support/folder.ts';
import { startProgram } from '../support/program.ts';
import { DAILY, DAY_6, IN_BATCH, sandbox } from '../support/sandbox.ts';

// Without what `npm test` sets, npm takes the folder that it runs in for the project.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local)/.test(name)),
);
const shell = async ({ root }, command) => (await promisify(exec)(command, { cwd: root, env })).stdout;

const TYPED = `
  import { connect, type JobStatus } from 'tidemark';
  import { runWorker } from 'tidemark/worker';
  import { startRun } from 'tidemark/workflow';
  const tidemark = await connect();
  const status: JobStatus = await (await tidemark.apply(await tidemark.plan('prod'))).result();
  // @ts-expect-error
  status.phase = 'built';
  // @ts-expect-error
  await tidemark.dag({ selectModels: 1 });
  // @ts-expect-error
  await runWorker({ logFormat: 'xml' });
  // @ts-expect-error
  await startRun({ start: new Date() });`;

test('the packed package, with only its dependencies, deploys a new project and plugs into a worker', async () => {
  // Packed from a copy without scripts, since `prepare` would rebuild dist/ under the other tests.
  const manifest = { ...JSON.parse(readFileSync('package.json', 'utf8')), scripts: {} };
  const source = new Folder({ 'package.json': JSON.stringify(manifest) });
  for (const path of manifest.files) cpSync(path, join(source.root, path), { recursive: true });
  const tarball = join(source.root, (await shell(source, 'npm pack --silent')).trim());

  const folder = new Folder({ 'package.json': '{}' });
  defer(() => down(folder.root));
  await shell(folder, `npm install --prefer-offline --no-audit --no-fund "${tarball}"`);
  expect(await shell(folder, 'npx --no tidemark init && npx --no -- tidemark plan --auto-apply')).toContain(
    'Promoted to prod.',
  );
  expect(await shell(folder, 'npx --no tidemark fetchdf "TABLE example.summary"')).toMatch(/\n5 +478.50\n/);

  await shell(folder, 'npx --no tidemark down');

  const { dependencies } = manifest;
  await shell(
    folder,
    `npm install --prefer-offline --no-audit --no-fund @temporalio/worker@${dependencies['@temporalio/worker']}`,
  );
  for (const name of ['worker', 'workflow', 'activity', 'client'])
    expect((await shell(folder, `npm ls --parseable @temporalio/${name}`)).trim().split('\n')).toHaveLength(1);
  const loaded = `await import('tidemark'); console.log(Object.keys(require.cache).filter((file) => file.includes('@temporalio')))`;
  expect(await shell(folder, `node -e "(async () => { ${loaded} })()"`)).toBe('[]\n');

  // What each entry exports, and that its types can be used and are not `any`.
  const exportsOf = (entry) =>
    shell(folder, `node -e "import('${entry}').then((all) => console.log(...Object.keys(all)))"`);
  expect(await Promise.all(['tidemark', 'tidemark/worker', 'tidemark/workflow'].map(exportsOf))).toEqual([
    'JobFailed ProjectError TestsFailed TidemarkError TidemarkPlugin checkProject column connect daily defineAsset defineCheck defineMacro defineResources defineSensor hourly init monthly runAsset weekly\n',
    'runWorker\n',
    'startPlan startRun waitForInterval\n',
  ]);
  folder.write({ 'typed.mts': TYPED });
  await shell(
    folder,
    `node "${resolve('node_modules/typescript/bin/tsc')}" --noEmit --strict --skipLibCheck --module node20 typed.mts 1>&2`,
  );

  // The examples, as a user would copy them.
  cpSync('examples/worker', join(folder.root, 'worker'), { recursive: true });
  cpSync('examples/client.mjs', join(folder.root, 'client.mjs'));
  const box = await sandbox();
  box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  const worker = await startProgram([join(folder.root, 'worker/worker.mjs'), box.root]);
  await box.json('plan', '--auto-apply', '--execution-time', DAY_6);
  const { workflow } = await box.temporal();
  const report = await workflow.execute('dailyReport', {
    taskQueue: 'reports',
    workflowId: box.database,
    args: ['2026-01-09'],
  });
  expect([report, await box.count('shop.orders')]).toEqual(['Sent the report for 2026-01-09.', 93]);

  box.model('shop.total', 'kind FULL', 'SELECT count(*) AS n FROM shop.orders');
  expect(await shell(folder, `node client.mjs "${box.root}"`)).toMatch(
    /shop.total: added[^]+awaiting_approval[^]+promoted/,
  );
  expect([await box.value('TABLE shop.total'), (await box.tidemark.history())[0].comment]).toEqual([
    '93',
    '0 tables differ',
  ]);
  expect(await worker.stop('SIGTERM')).toEqual([0, null]);
}, 300_000);
