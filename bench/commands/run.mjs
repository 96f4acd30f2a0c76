// Times every command and API call at a usual size and at ten times it.
// Usage: npm run bench:commands -- [CASE…] [--runs 1] [--scale 1]
import { parseArgs } from 'node:util';
import { chosen, inSeconds, median, printHeading, printRow, withCommas, withRig } from '../rig/rig.mjs';
import { Clock } from './clock.mjs';
import * as loads from './loads.mjs';
import * as projects from './projects.mjs';
import * as quality from './quality.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '1' }, scale: { type: 'string', default: '1' } },
});

/** A case has a `usual` size in some `unit`, and a `run` that sets up a project of a size and times things in it. */
const cases = chosen({ ...projects, ...loads, ...quality }, positionals);

async function measure(project, { run, isCold }, size) {
  const clock = new Clock(project);
  if (!isCold) {
    project.configure({ connections: { other: { url: project.url } } });
    // A worker's first job also loads code, which is not the cost of any case.
    project.model('warm.up', 'kind FULL', 'SELECT 1 AS n');
    await project.up();
    await project.deploy();
  }
  await run(project, clock, size);
  return { laps: clock.laps, megabytes: project.workerMegabytes() };
}

await withRig(async (rig) => {
  console.log(`Median of ${options.runs}. What is in backticks is a whole command; the rest are calls of the API.`);
  printHeading(['Case', 'What', 'Usual', 'Ten times', 'Growth', 'CPU of all processes']);
  for (const [name, one] of cases) {
    const usual = Math.ceil(one.usual * Number(options.scale));
    const bySize = [];
    for (const size of one.isCold ? [undefined] : [usual, usual * 10]) {
      const runs = [];
      while (runs.length < Number(options.runs))
        runs.push(await rig.inProject((project) => measure(project, one, size)));
      bySize.push(runs);
    }
    let title = one.isCold ? name : `${name}, ${withCommas(usual)} ${one.unit}`;
    for (const what of bySize[0][0].laps.keys()) {
      const medians = (field) =>
        bySize.map((runs) => median(runs.flatMap(({ laps }) => laps.get(what).map((lap) => lap[field]))));
      const [small, large] = medians('seconds');
      const growth = one.isCold
        ? ['', '', '']
        : [inSeconds(large), `${(large / small).toFixed(1)}x`, medians('cpu').map(inSeconds).join(', ')];
      printRow([title, what, inSeconds(small), ...growth]);
      title = '';
    }
    const peaks = bySize.map((runs) => `${Math.max(...runs.map(({ megabytes }) => megabytes))} MB`);
    if (!one.isCold) printRow(['', "The worker's peak", ...peaks, '', '']);
  }
});
