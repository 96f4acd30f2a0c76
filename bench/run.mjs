// Times whole commands beside other ways to do the same, and checks that all of them made the same data.
// Usage: npm run bench -- [SHAPE…] [--sqlmesh PATH] [--beside sql,unchecked-sql] [--runs 3] [--scale 1] [--seed 1]
// --beside also takes default-temporal, cold, 2-workers and 4-workers, or '' for nothing.
import { parseArgs } from 'node:util';
import { addDay, build, buildDayByDay, buildInDev, countDifferences, rebuild } from './by-hand.mjs';
import { OTHERS, sqlmesh, TIDEMARK } from './contenders.mjs';
import { editedIn, SHAPES, sourceStatements, writeShape } from './projects.mjs';
import { NOW, query } from './rig/project.mjs';
import { chosen, inSeconds, median, printHeading, printRow, timed, withRig } from './rig/rig.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    sqlmesh: { type: 'string' },
    beside: { type: 'string', default: 'sql,unchecked-sql' },
    runs: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
  },
});

const plan = (...args) => ['plan', ...args, '--auto-apply', '--no-prompts', '--execution-time', NOW];

/**
 * `target` is how many times faster than SQLMesh we mean to be. A step without a name is not reported. One that `edits`
 * first makes the shape's typical change. What it prints must match `prints`.
 */
const STEPS = {
  wide: [
    { name: 'first plan', args: plan(), byHand: build, target: 3 },
    { name: 'plan, nothing changed', args: plan(), target: 8 },
    { name: 'plan full --include-unmodified', args: plan('full', '--include-unmodified'), target: 5 },
    { name: 'edit, plan dev', edits: true, args: plan('dev'), byHand: rebuild(/\bl4\.m0\b/), target: 4 },
    { name: 'plan, promoting that', args: plan(), target: 4 },
    { name: 'run, one more day', args: ['run', '--end', NOW, '--ignore-cron'], byHand: addDay, target: 2.5 },
  ],
  history: [{ name: 'first plan', args: plan(), byHand: build, target: 1.5 }],
  batches: [{ name: 'first plan', args: plan(), byHand: buildDayByDay, target: 6 }],
  hub: [
    { args: plan(), byHand: build },
    { name: 'edit, plan', edits: true, args: plan(), byHand: rebuild(/\btax\b/), target: 3 },
  ],
  diff: [
    { args: plan(), byHand: build },
    { edits: true, args: plan('dev'), byHand: buildInDev },
    {
      name: 'table_diff prod:dev',
      args: ['table_diff', 'prod:dev', 'core.orders'],
      byHand: countDifferences,
      target: 2.5,
      prints: /\b99\.9%/,
    },
  ],
};

/** One contender through all of a shape's steps. Gives what each took, and a digest of the data at the end. */
async function measure(project, contender, steps, [original, edited]) {
  let models = original;
  writeShape(project, models);
  await contender.start?.(project);
  const took = new Map();
  for (const step of steps.filter(contender.can ?? Boolean)) {
    if (step.edits) for (const model of editedIn(original, (models = edited))) project.model(...model);
    await contender.before?.(project);
    let printed;
    const seconds = await timed(async () => (printed = await contender.step(project, step, models)));
    if (step.prints?.test(printed) === false)
      throw new Error(`${contender.title} did not print ${step.prints}:\n${printed}`);
    took.set(step, { seconds, megabytes: project.workerMegabytes() });
  }
  const digests = await project.sql(
    ...models.map(([name]) => `SELECT count(*), sum(hash_record_extended(t, 0)) FROM ${name} AS t`),
  );
  return { contender, took, data: JSON.stringify(digests) };
}

const shapes = chosen(STEPS, positionals);
const others = options.beside ? chosen(OTHERS, options.beside.split(',')).map(([, contender]) => contender) : [];
const peers = options.sqlmesh ? [sqlmesh(options.sqlmesh)] : [];
const scaled = (count) => Math.round(count * Number(options.scale));

function report(shape, step, results) {
  const all = (contender) => results.flatMap((one) => (one.contender === contender && one.took.get(step)) || []);
  const seconds = (contender) => median(all(contender).map((took) => took.seconds));
  const time = (contender) => (all(contender).length > 0 ? inSeconds(seconds(contender)) : '');
  const ratio = (peer) => `${(seconds(peer) / seconds(TIDEMARK)).toFixed(1)}x`;
  printRow([
    ...[shape, step.name, time(TIDEMARK)],
    ...peers.flatMap((peer) => [time(peer), ratio(peer), `${step.target}x`]),
    ...others.map(time),
    `${Math.max(...all(TIDEMARK).map((took) => took.megabytes))} MB`,
  ]);
}

await withRig(async (rig) => {
  console.log(`Scale ${options.scale}, seed ${options.seed}, median of ${options.runs}`);
  printHeading([
    ...['Shape', 'Step', TIDEMARK.title],
    ...peers.flatMap(({ title }) => [title, 'Ratio', 'Target']),
    ...others.map(({ title }) => title),
    "Worker's peak so far",
  ]);
  for (const [shape, steps] of shapes) {
    const generate = (isEdited) => SHAPES[shape]({ isEdited, seed: Number(options.seed), scaled });
    const { rows, models } = generate(false);
    await query(await rig.database('sources'), ...sourceStatements(rows));
    const contenders = [TIDEMARK, ...peers, ...others].filter(({ suits }) => suits?.(models) ?? true);
    const versions = [models, generate(true).models];
    const results = [];
    for (let run = 0; run < Number(options.runs); run++)
      for (const contender of contenders)
        results.push(await rig.inProject((project) => measure(project, contender, steps, versions), 'sources'));
    for (const step of steps) if (step.name) report(shape, step, results);
    for (const { contender } of results.filter(({ data }) => data !== results[0].data)) {
      console.error(`${contender.title} made other data for ${shape} than tidemark's first run.`);
      process.exitCode = 1;
    }
  }
});
