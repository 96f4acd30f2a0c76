// Takes a copy of examples/shop from nothing to an approved change in prod, with the commands that a user would type.
// Usage: node examples/demo.mjs [FOLDER]. The copy goes into FOLDER/demo; the default FOLDER is the checkout's .tidemark/.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { createColors } from 'picocolors';

const colors = createColors(process.stdout.isTTY === true && !process.env.NO_COLOR);
const checkout = fileURLToPath(new URL('..', import.meta.url));
const project = resolve(process.argv[2] ?? join(checkout, '.tidemark'), 'demo');
const CLI = join(checkout, 'dist/src/cli/main.js');
const MARK = join(project, '.demo');

// The demo must never reach a warehouse or a Temporal of the user's own, by a variable or by a profile.
const NAMES_A_SERVER = /^(TEMPORAL_|PG|SQLMESH__|TIDEMARK__|TIDEMARK_DATABASE_URL$)/i;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NAMES_A_SERVER.test(name))),
  TEMPORAL_CONFIG_FILE: join(project, 'no-profiles.toml'),
};

function stop(message) {
  console.error(message);
  process.exit(1);
}

function execute(args, stdout, status = 0) {
  const result = spawnSync(process.execPath, [CLI, ...args], {
    cwd: project,
    env,
    stdio: ['ignore', stdout, 'inherit'],
  });
  if (result.status !== status)
    stop(`The demo stopped at \`tidemark ${args[0]}\`. To stop its services: ${typed('down')}`);
  return result.stdout;
}

const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `"${word}"`);
const typed = (...args) => ['node', relative('.', CLI), '-p', relative('.', project), ...args].map(quoted).join(' ');
const step = (text) => console.log(`\n${colors.bold(colors.cyan(text))}`);
const show = (args) => console.log(colors.dim(`$ tidemark ${args.map(quoted).join(' ')}`));
const ask = (...args) => JSON.parse(execute([...args, '--json'], 'pipe'));

function tidemark(...args) {
  show(args);
  execute(args, 'inherit');
}

function tidemarkFails(...args) {
  show(args);
  execute(args, 'inherit', 1);
}

function copyExample() {
  if (existsSync(project)) {
    if (!existsSync(MARK)) stop(`${project} exists and is not from an earlier demo. Move it, or name another folder.`);
    ask('down');
    rmSync(project, { recursive: true });
  }
  cpSync(join(checkout, 'examples/shop'), project, {
    recursive: true,
    filter: (path) => !/\.(tidemark|env)$/.test(path),
  });
  writeFileSync(MARK, 'The next demo deletes this folder.\n');
}

function edit(file, before, after) {
  const path = join(project, file);
  writeFileSync(path, readFileSync(path, 'utf8').replace(before, after));
}

async function untilItWaits(planId) {
  for (let { phase } = ask('status', planId); phase !== 'awaiting_approval'; { phase } = ask('status', planId)) {
    if (phase !== 'building') stop(`The plan is ${phase}, where it should wait for approval.`);
    await sleep(200);
  }
}

async function signal(address, workflowId, name, payload) {
  console.log(colors.dim(`> client.workflow.getHandle('${workflowId}').signal('${name}', ${JSON.stringify(payload)})`));
  const connection = await Connection.connect({ address });
  await new Client({ connection }).workflow.getHandle(workflowId).signal(name, payload);
  await connection.close();
}

step('1. Start PostgreSQL, Temporal and a worker, and load 90 days of a shop');
copyExample();
tidemark('up');
const { temporalAddress, temporalUiUrl } = ask('up');
// A leading "--" would be read as an option.
ask('fetchdf', `\n${readFileSync(join(project, 'sources.sql'), 'utf8')}`);
tidemark('fetchdf', 'SELECT (SELECT count(*) FROM raw.orders) AS orders, count(*) AS lines FROM raw.order_lines');

step('2. Deploy the models to prod');
tidemark('plan', '--auto-apply');
tidemark('fetchdf', 'SELECT * FROM reports.regions ORDER BY region');

step('3. Returned orders should not count as revenue. Try that in dev, which builds only what differs');
edit('models/reports/daily_revenue.sql', "status <> 'cancelled'", "status = 'delivered'");
tidemark('plan', 'dev', '--auto-apply');
const COMPARISON =
  'SELECT region, p.revenue AS prod, d.revenue AS dev FROM reports.regions p JOIN reports__dev.regions d USING (region) ORDER BY region';
tidemark('fetchdf', COMPARISON);

step('4. Plan the change for prod, and have it wait for approval');
const PLAN = ['plan', '--auto-apply', '--require-approval', '--detach', '--no-diff'];
show([...PLAN, '--json']);
const { planId, workflowId } = ask(...PLAN);
await untilItWaits(planId);
tidemark('status', planId);

step('5. Approve it with a Temporal signal, as the Temporal UI or any Temporal client can');
await signal(temporalAddress, workflowId, 'approve', { by: 'demo', comment: 'Returns are not revenue' });

step("6. The promotion switches prod's views to the tables that dev built, and computes nothing");
tidemark('wait', planId);
tidemark('fetchdf', COMPARISON);

step('7. From the day before yesterday on, store sales are reported elsewhere. Forward-only, so history stays put');
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const CHANNELS = `SELECT order_date, count(DISTINCT channel) AS channels, sum(revenue) AS revenue FROM reports.daily_revenue WHERE order_date >= '${daysAgo(4)}' GROUP BY 1 ORDER BY 1`;
edit('models/reports/daily_revenue.sql', "status = 'delivered'", "status = 'delivered' AND channel <> 'store'");
tidemark('plan', '--auto-apply', '--forward-only', '--effective-from', daysAgo(2), '--no-diff');
tidemark('fetchdf', CHANNELS);

step('8. Web orders of four days ago turn out to have been returned. Restate that day: it keeps its old logic');
const [day, nextDay] = [daysAgo(4), daysAgo(3)];
ask(
  'fetchdf',
  `UPDATE raw.orders SET status = 'RETURNED' WHERE placed_at >= '${day}' AND placed_at < '${nextDay}' AND channel = 'web' AND status = 'DELIVERED' AND id % 2 = 0`,
);
tidemark('plan', '--auto-apply', '--restate-model', 'raw.orders', '--start', day, '--end', day);
tidemark('fetchdf', CHANNELS);
tidemark('history');

step('9. An order reaches the source two days late. Reconciliation finds the break, its cause and its remedy');
const late = daysAgo(2);
ask(
  'fetchdf',
  `INSERT INTO raw.orders VALUES (70001, 1, '${late} 12:00Z', 'DELIVERD', 'web');
   INSERT INTO raw.order_lines VALUES (70001, 1, 1, 1, 999); INSERT INTO raw.payments VALUES (70001, 'card', 999)`,
);
tidemarkFails('reconcile', 'shop.orders', '--explain');

step("10. Restate as it says. The order's status is misspelt, so an audit rolls the batch back before anyone sees it");
const MEND = ['plan', '--restate-model', 'staging.orders', '--start', late, '--end', late, '--auto-apply'];
tidemarkFails(...MEND);

step('11. Correct the order and restate again, and the two agree');
ask('fetchdf', "UPDATE raw.orders SET status = 'DELIVERED' WHERE id = 70001");
tidemark(...MEND);
tidemark('reconcile');

console.log(`
The services are still running.
  Temporal UI  ${colors.bold(temporalUiUrl)}
  Try more     ${typed('environments')}
  Stop them    ${typed('down')}
  Web page     ${colors.bold(ask('ui', '--detach', '--no-open').url)}`);
