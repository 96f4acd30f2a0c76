// Times the web page's first views in Chromium, each from a server and a browser that have only just started.
// Usage: npm run bench:ui -- [--runs 3] [--scale 1]
import { parseArgs } from 'node:util';
import { chromium } from 'playwright-core';
import { findProgram } from '../dist/src/local/programs.js';
import { SHAPES, sourceStatements, writeShape } from './projects.mjs';
import { inSeconds, median, printHeading, printRow, timed, withCommas, withRig } from './rig/rig.mjs';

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

/** Each view's path, and what is there once it is drawn. */
const viewsOf = (planId) => [
  [`Assets, ${withCommas(models.length + 1)} models`, '/assets', '.tiles path, .node'],
  [`One asset, ${withCommas(hours)} intervals`, '/assets/long.hours', 'main:has(.month .cell) canvas'],
  [`The plan that added them all`, `/plans/${planId}`, '.tiles path, .node'],
  ['Quality, 30 days', '/quality?end=2025-12-31', '.matrix .cell'],
];

const [executablePath] = findProgram('chromium', process.env);

async function firstView(project, path, drawn) {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const served = await project.servePage();
    const url = new URL(path, served);
    url.searchParams.set('token', served.searchParams.get('token'));
    return await timed(async () => {
      await page.goto(url.href, { waitUntil: 'commit' });
      // Frame by frame: a locator's waits back off to half a second.
      await page.waitForFunction((selector) => globalThis.document.querySelector(selector) !== null, drawn);
    });
  } finally {
    await browser.close();
    await project.stopCommands();
  }
}

await withRig((rig) =>
  rig.inProject(async (project) => {
    await project.sql(...sourceStatements(rows));
    writeShape(project, [...models, HOURLY]);
    await project.up();
    const { id } = await project.deploy();
    console.log(`Median of ${options.runs}`);
    printHeading(['First view', 'Time', 'Target']);
    for (const [name, path, drawn] of viewsOf(id)) {
      const seconds = [];
      for (let run = 0; run < Number(options.runs); run++) seconds.push(await firstView(project, path, drawn));
      printRow([name, inSeconds(median(seconds)), `${TARGET_SECONDS} s`]);
    }
  }),
);
