// npm run chaos: see docs/faults.md.
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { isolate } from '../rig/rig.mjs';
import { copyBuild, SABOTAGE } from './build.mjs';
import { Cluster } from './cluster.mjs';
import { checkAgainstOracle, checkFinished, timeRecovery } from './ending.mjs';
import { injectFaults } from './faults.mjs';
import { SOURCE } from './project.mjs';
import { randomOf } from './random.mjs';
import { inOneSnapshot, inOneStatement, keepReading } from './readers.mjs';
import { Workload } from './workload.mjs';

const DEFAULTS = { seed: 1, faults: 500, gap: 700, burst: 3, patience: 240, recoveries: 5 };

function readOptions() {
  const names = [...Object.keys(DEFAULTS), 'sabotage'];
  const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
  const { sabotage, ...numbers } = values;
  if (sabotage !== undefined && !Object.hasOwn(SABOTAGE, sabotage))
    throw new Error(`--sabotage takes ${Object.keys(SABOTAGE).join(' or ')}.`);
  for (const [name, text] of Object.entries(numbers)) {
    if (!/^\d+$/.test(text)) throw new Error(`--${name} takes a whole number.`);
    numbers[name] = Number(text);
  }
  return { ...DEFAULTS, ...numbers, sabotage };
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(error.message);
  process.exit(2);
}

const root = isolate('chaos');

const seconds = () => Math.round(performance.now() / 100) / 10;
const abandon = new AbortController();
const result = { seed: options.seed, faults: {}, jobs: {}, setbacks: {}, violations: [], recoveries: [] };
const report = {
  reads: 0,
  log(text) {
    appendFileSync(join(root, 'chaos.log'), `${new Date().toISOString()} ${text}\n`);
    console.error(`${seconds().toFixed(1).padStart(7)}  ${text}`);
  },
  count(group, name, detail) {
    result[group][name] = (result[group][name] ?? 0) + 1;
    this.log(`${name} (${detail})`);
  },
  violation(text) {
    if (abandon.signal.aborted || result.violations.includes(text)) return;
    result.violations.push(text);
    this.log(`VIOLATION: ${text}`);
    // After the other findings of the same check.
    queueMicrotask(() => abandon.abort());
  },
};

async function storm(context) {
  const workload = new Workload(context);
  await context.cluster.start(report);
  await context.cluster.sql(SOURCE);
  if ((await workload.plan('first plan', 'planner1', { version: 1, logic: 1 })) !== 'promoted')
    return report.violation('The first plan was not promoted');
  const calm = new AbortController();
  for (const read of [inOneStatement, inOneSnapshot]) void keepReading(read, context, abandon.signal);
  const users = workload.keepBusy(calm.signal);
  await injectFaults(context, workload, options, abandon.signal);
  calm.abort();
  const calmAt = seconds();
  await checkFinished(context, users, options.patience * 1000);
  result.secondsToFinish = Math.round(seconds() - calmAt);
  while (result.recoveries.length < options.recoveries) result.recoveries.push(await timeRecovery(context, workload));
  await checkAgainstOracle(context, workload);
  result.days = workload.days;
}

const cluster = new Cluster(root, copyBuild(join(root, 'build'), options.sabotage));
const context = {
  cluster,
  report,
  random: (name) => randomOf(options.seed, name),
  reverts: { begun: 0, ended: 0 },
  abandoned: abandon.signal,
};
const abandoned = new Promise((resolve) => abandon.signal.addEventListener('abort', resolve));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => report.violation(`Interrupted by ${signal}`));
process.on('uncaughtException', (error) => report.violation(`Uncaught: ${error.stack}`));
report.log(`Seed ${options.seed}, in ${root}`);
await Promise.race([storm(context).catch((error) => report.violation(error.stack)), abandoned]);

const summary = JSON.stringify({ ...result, reads: report.reads, seconds: seconds() }, null, 2);
const hasFailed = result.violations.length > 0;
abandon.abort();
await cluster.stop();
if (hasFailed) console.error(`The logs and both servers' data are kept in ${root}.`);
else rmSync(root, { recursive: true, force: true });
process.stdout.write(`${summary}\n`, () => process.exit(hasFailed ? 1 : 0));
