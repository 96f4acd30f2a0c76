// The ways to do a step. `start` and `before` are not timed. `step` gives what it printed.
import { resolve } from 'node:path';
import { freePort, isListening, LOOPBACK } from '../dist/src/local/processes.js';
import { Services } from '../dist/src/local/service.js';
import { ensureTemporal } from '../dist/src/local/temporal.js';

const byCommand = { step: (project, { args }) => project.cli(...args) };

const withWorkers = (count) => ({
  ...byCommand,
  title: count === 1 ? 'tidemark' : `${count} workers`,
  async start(project) {
    await project.cli('up');
    for (let added = 1; added < count; added++) await project.addWorker();
  },
});

/** As `temporal server start-dev` comes: in memory, with none of our dynamic config. */
async function startPlainTemporal(project) {
  const services = new Services(project.folder, () => undefined);
  // Starting ours finds the program, or installs it.
  await ensureTemporal(services, process.env);
  const { command } = services.running('temporal');
  await services.stopAll();
  const ports = [await freePort(), await freePort()];
  const args = ['server', 'start-dev', '--ip', LOOPBACK, '--port', `${ports[0]}`, '--ui-port', `${ports[1]}`];
  await services.ensure('plain-temporal', {
    title: 'a plain Temporal',
    env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    isReady: () => isListening(ports[1]),
    prepare: () => ({ command, args, cwd: '/', stopSignal: 'SIGINT' }),
  });
  project.write('.env', `TEMPORAL_ADDRESS=${LOOPBACK}:${ports[0]}\n`);
  await project.addWorker();
}

const byHand = (title, adapt) => ({
  title,
  can: (step) => step.byHand !== undefined,
  step: async (project, step, models) => JSON.stringify(await project.sql(...step.byHand(models.map(adapt)))),
});

export const TIDEMARK = withWorkers(1);

export const sqlmesh = (program) => ({
  title: 'SQLMesh',
  start: () => (process.env.SQLMESH__DISABLE_ANONYMIZED_ANALYTICS = 'true'),
  step: (project, { args }) => project.execute(resolve(program), ...args),
});

/** What `--beside` can name. */
export const OTHERS = {
  sql: byHand('SQL', (model) => model),
  'unchecked-sql': {
    ...byHand('SQL without checks', ([name, header, query]) => [name, header.replace(/audits .*/, ''), query]),
    suits: (models) => models.some(([, header]) => header.includes('audits')),
  },
  'default-temporal': { ...byCommand, title: 'Default Temporal', start: startPlainTemporal },
  cold: { ...byCommand, title: 'Cold', before: (project) => project.stop() },
  '2-workers': withWorkers(2),
  '4-workers': withWorkers(4),
};
