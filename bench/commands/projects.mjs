// Cases that grow with the number of models.
import { editedIn, SHAPES, sourceStatements } from '../projects.mjs';
import { daysAgo } from '../rig/project.mjs';
import { APPLY, AT_NOW } from './clock.mjs';

const CONTRACT = `contract true, freshness '26 hours', completeness '99%',
  columns (id bigint, day date, customer_id int, amount numeric(12, 2), status text, total numeric)`;

/** The shape `wide`, with a contract on each incremental model. */
function wide(size, isEdited = false) {
  const { models } = SHAPES.wide({ seed: 1, isEdited, scaled: () => Math.ceil(size / 6) });
  return models.map(([name, header, query]) => [
    name,
    header.includes('INCREMENTAL') ? `${header}, ${CONTRACT}` : header,
    query,
  ]);
}

async function writeWide(project, size) {
  await project.sql(...sourceStatements(365));
  const models = wide(size);
  for (const model of models) project.model(...model);
  return models;
}

/** With no server running or set up, as a new user begins. */
export const cold = {
  isCold: true,
  async run(project, clock) {
    await clock.command('--help');
    await clock.command('init');
    await clock.command('plan, first ever, which sets up and starts PostgreSQL and Temporal', '--auto-apply');
    await clock.command('down');
    await clock.command('run, after that', '--ignore-cron');
    await project.stop();
    await clock.command('up');
  },
};

async function inspect(clock, planId) {
  for (const line of [
    ...['info', 'lint', 'diff', 'create_external_models', 'render l5.m0', 'table_name l5.m0'],
    ...['lineage raw.events', 'lineage raw.events.amount', 'environments', 'history', 'history --model l5.m0'],
    ...['status', 'evidence', 'contract show', 'contract export'],
  ])
    await clock.command(line);
  for (const line of [
    ...['evaluate l5.m0', 'check_intervals', 'audit', 'contract check'],
    'plan --explain --restate-model raw.events',
  ])
    await clock.command(line, ...AT_NOW);
  await clock.command('status ID', planId);
  await clock.command('fetchdf SQL', 'SELECT * FROM l5.m0');
}

async function browse(clock, models, planId) {
  const [[feed]] = models.filter(([, header]) => header.includes('INCREMENTAL'));
  await clock.request('site');
  await clock.request('assets');
  await clock.request('assets', { select: 'l2.m0+' }, 'a selection');
  await clock.request('asset', { name: feed });
  await clock.request('lineage', { env: 'prod', name: 'l2.m0.amount' });
  await clock.request('restatement', { name: feed, start: daysAgo(7), end: daysAgo(1) });
  await clock.request('quality', { end: daysAgo(1), days: 30 });
  await clock.request('evidence', { feed, day: daysAgo(1) });
  await clock.request('activity', { limit: 50, type: 'plan' });
  for (const name of ['job', 'progress', 'checks']) await clock.request(name, { id: planId }, 'of the first plan');
}

async function schedule(clock) {
  for (const verb of ['sync', 'list', 'pause']) await clock.command(`schedule ${verb}`);
  await clock.request('schedules');
  for (const verb of ['resume', 'delete']) await clock.command(`schedule ${verb}`);
}

async function review(project, clock) {
  const waitingPlan = async () => {
    const args = [...APPLY, '--json'];
    const printed = await clock.command('plan --require-approval --detach, one model edited', ...args);
    const job = await project.tidemark.job(JSON.parse(printed).planId);
    await job.wait({ untilApproval: true });
    return job;
  };
  for (const verb of ['reject', 'cancel']) {
    const job = await waitingPlan();
    await clock.command(`${verb} ID`, job.id);
    await job.wait();
  }
  const { id } = await waitingPlan();
  await clock.request('notice', { id });
  await clock.request('samples', { id, name: 'l4.m0' });
  await clock.command('table_diff SIDES, every model', `prod:${id}`);
  for (const verb of ['pause', 'resume', 'approve', 'wait']) await clock.command(`${verb} ID`, id);
  await clock.command('revert', ...APPLY);
}

async function tidy(project, clock, models) {
  for (const [name, header, query] of models) project.model(name, `${header}, stamp 'again'`, query);
  await clock.command('plan dev --skip-backfill, every model edited', ...APPLY);
  await clock.command('janitor, nothing to drop');
  await clock.command('invalidate dev');
  await clock.command('janitor --dry-run --ignore-ttl');
  await clock.command('janitor --ignore-ttl, which drops all of dev', '--yes');
}

export const models = {
  usual: 300,
  unit: 'models',
  async run(project, clock, size) {
    const original = await writeWide(project, size);
    const { id } = await clock.call('First plan', () => project.deploy());
    await inspect(clock, id);
    await browse(clock, original, id);
    await schedule(clock);
    for (const model of editedIn(original, wide(size, true))) project.model(...model);
    await review(project, clock);
    await tidy(project, clock, original);
  },
};

export const tests = {
  usual: 100,
  unit: 'models with a test each',
  async run(project, clock, size) {
    const day = daysAgo(1);
    const rows = [1, 2, 3].map((id) => ({ id, day, customer_id: 1, amount: id, status: 'paid' }));
    for (const [model, , query] of await writeWide(project, size)) {
      const inputs = Object.fromEntries(query.match(/\b(l\d|raw)\.\w+/g).map((parent) => [parent, rows]));
      const outputs = { partial: true, query: rows.map(({ id }) => ({ id, total: 6 })) };
      const name = `test_${model.replace('.', '_')}`;
      const test = { model, vars: { start: day, end: day }, inputs, outputs };
      project.write(`tests/${name}.yaml`, JSON.stringify({ [name]: test }));
    }
    await clock.command('test');
    await clock.command('test test_l5_m0');
    await clock.command('create_test l0.m0', '--query', 'raw.events', 'SELECT * FROM raw.events LIMIT 10');
  },
};
