// Times the web page's first views in Chromium, each from a server and a browser that have only just started.
// Usage: npm run bench:ui -- [--runs 3] [--scale 1]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { chromium } from 'playwright-core';
import { connect } from '../dist/src/index.js';
import { ensurePostgres } from '../dist/src/local/postgres.js';
import { down, Services } from '../dist/src/local/service.js';
import { SHAPES, sourceStatements, writeProject } from './projects.mjs';

const { values: options } = parseArgs({
  options: { runs: { type: 'string', default: '3' }, scale: { type: 'string', default: '1' } },
});
const scaled = (count) => Math.round(count * Number(options.scale));
const TARGET_SECONDS = 2;
const [HOUR, END] = [3_600_000, Date.parse('2026-01-01')];
const hours = scaled(26_000);

const { rows, models } = SHAPES.wide({ seed: 1, scaled: (count) => scaled(count * 10) });
const HOURLY = [
  'long.hours',
  `kind INCREMENTAL_BY_TIME_RANGE (time_column hour, batch_size 24), cron '@hourly', audits (not_null(columns := (hour))),
   start '${new Date(END - hours * HOUR).toISOString()}', end '2025-12-31'`,
  `SELECT hour FROM generate_series(CAST(@start_dt AS timestamptz), CAST(@end_dt AS timestamptz), '1 hour') AS hour`,
];

const count = (number) => number.toLocaleString('en-US');
/** Each view's path, and what is there once it is drawn. */
const viewsOf = (planId) => [
  [`Assets, ${count(models.length + 1)} models`, '/assets', '.tiles path, .node'],
  [`One asset, ${count(hours)} intervals`, '/assets/long.hours', 'main:has(.month .cell) canvas'],
  [`The plan that added them all`, `/plans/${planId}`, '.tiles path, .node'],
  ['Quality, 30 days', '/quality?end=2025-12-31', '.matrix .cell'],
];

const root = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
const project = join(root, 'project');
for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
process.env.TEMPORAL_CONFIG_FILE = join(root, 'none.toml');
const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();

async function firstView(path, drawn) {
  const args = [resolve('dist/src/cli/main.js'), 'ui', '--port', '0', '--no-open'];
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const server = spawn(process.execPath, args, { cwd: project, stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const [printed] = await once(createInterface(server.stdout), 'line');
    const url = new URL(path, printed);
    url.searchParams.set('token', new URL(printed).searchParams.get('token'));
    const began = performance.now();
    await page.goto(url.href, { waitUntil: 'commit' });
    // Frame by frame: a locator's waits back off to half a second.
    await page.waitForFunction((selector) => globalThis.document.querySelector(selector) !== null, drawn);
    return (performance.now() - began) / 1000;
  } finally {
    await browser.close();
    server.kill();
  }
}

try {
  writeProject(project, [...models, HOURLY], await ensurePostgres(new Services(root, console.error), process.env));
  const tidemark = await connect({ project });
  for (const statement of sourceStatements(rows).slice(0, 2)) await tidemark.query(statement);
  const { id } = await (await tidemark.apply(await tidemark.plan('prod', { executionTime: '2026-01-01' }))).result();
  await tidemark.close();

  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, median of ${options.runs}\n`);
  console.log('| First view | Time | Target |\n|---|---|---|');
  for (const [name, path, drawn] of viewsOf(id)) {
    const seconds = [];
    for (let run = 0; run < Number(options.runs); run++) seconds.push(await firstView(path, drawn));
    const median = seconds.sort((a, b) => a - b)[Math.floor(seconds.length / 2)];
    console.log(`| ${name} | ${median.toFixed(2)} s | ${TARGET_SECONDS} s |`);
  }
} finally {
  await down(project);
  await down(root);
  rmSync(root, { recursive: true, force: true });
}
