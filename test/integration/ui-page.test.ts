import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { browserTest, openPage, startUi } from '../support/browser.ts';
import { defer, eventually } from '../support/folder.ts';
import { sandbox } from '../support/sandbox.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const ODD_NAME = 'reports."<b>50% / #1?</b>"';
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

/** The demo's project, with a tenth of its orders and two more models. */
async function shop() {
  const box = await sandbox({ sql: readFileSync('examples/shop/sources.sql', 'utf8').replaceAll('70000', '7000') });
  const connection = readFileSync(join(box.root, 'config.yaml'), 'utf8').replace(/model_defaults:.*/s, '');
  cpSync('examples/shop', box.root, { recursive: true, filter: (path) => !/\.(tidemark|env)$/.test(path) });
  box.write({
    'config.yaml': connection + readFileSync('examples/shop/config.yaml', 'utf8'),
    'models/fees.ts': `import { defineAsset } from 'tidemark';
      import { z } from 'zod';
      export default defineAsset({
        name: 'shop.fees', group: 'billing', row: z.object({ fee: z.int() }),
        materialize({ metadata, log }) {
          metadata({ pages: 0 });
          log.warn('${MARKUP}');
          return [{ fee: 1 }, { fee: 2 }];
        },
      });`,
    'models/odd.sql': `MODEL (name ${ODD_NAME}, kind INCREMENTAL_BY_TIME_RANGE (time_column day), description '${MARKUP}',
      freshness '3 days', column_units (id = 'orders'),
      audits (not_null(columns := (id), on_failure := 'quarantine')));
      SELECT nullif(id, 7000 - 300) AS id, placed_at::date AS day, '${MARKUP}' AS note FROM raw.orders
      WHERE placed_at BETWEEN @start_dt AND @end_dt`,
  });
  return box;
}

/** A Temporal that is down: it hangs up on everyone. */
async function deadAddress() {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

browserTest('the demo project, from an empty page to an approval that promotes', async () => {
  const box = await shop();
  const now = { executionTime: undefined };
  const { url, origin, stop } = await startUi(box, [], {
    TEMPORAL_UI_URL: 'http://127.0.0.1:1',
    TIDEMARK_USER: 'reviewer',
  });
  const page = await openPage(url);
  const see = (text, within = page) => within.getByText(text).first().waitFor();
  const button = (name, within = page) => within.getByRole('button', { name, exact: typeof name === 'string' });
  const link = (name) => page.getByRole('link', { name, exact: true }).first();
  const region = (name) => page.getByRole('region', { name });
  const nodes = (selector = '') => page.locator(`.node${selector} strong`).allTextContents();
  const hasNodes = (names, selector) =>
    eventually(async () => expect((await nodes(selector)).sort()).toEqual(names) ?? true);

  await see('Nothing is deployed to prod yet');
  expect(page.url()).toBe(`${origin}/`);
  await box.deploy('prod', now);

  // Assets: search, selectors, and a column's lineage by keyboard.
  await page.reload();
  await button(/^shop\.orders Fresh/).waitFor();
  const search = page.getByRole('searchbox');
  await search.fill('REVENUE');
  await hasNodes(['reports.daily_revenue', 'reports.weekly_revenue']);
  await search.fill('reports.daily_revenue+');
  await hasNodes(['reports.daily_revenue', 'reports.regions', 'reports.weekly_revenue']);
  await search.fill('(shop.*');
  await page.getByRole('alert').waitFor();
  await search.fill('');
  await button(/^shop\.orders Fresh/).press('Enter');
  await button(/^paid_cents/).press('Enter');
  await see('raw.payments.amount_cents');
  const lit = (await nodes('.lit')).sort();
  expect(lit).toEqual(expect.arrayContaining(['raw.payments', 'shop.orders']));
  expect(lit).not.toContain('staging.countries');
  await page.reload();
  await hasNodes(lit, '.lit');

  // One asset: a range is previewed, and then restated.
  await link('Open').click();
  await see('One row for each order');
  await page.locator('figure', { hasText: 'Duration' }).locator('canvas').waitFor();
  await button(`${daysAgo(3)}: done`).press('Enter');
  await page.keyboard.press('ArrowRight');
  await button(`${daysAgo(2)}: done`)
    .and(page.locator(':focus'))
    .click({ modifiers: ['Shift'] });
  await see(`${daysAgo(3)}..${daysAgo(2)} (2 intervals)`, region('Restatement'));
  await see('reports.daily_revenue', region('Restatement'));
  expect(await box.tidemark.jobs()).toHaveLength(1);
  const preview = page.url();
  const bar = await page.locator('.bar svg').boundingBox();
  await page.mouse.move(bar.x + bar.width * (89.5 / 90), bar.y + 5);
  await page.mouse.down();
  await page.mouse.move(bar.x + bar.width * (85.5 / 90), bar.y + 5);
  await page.mouse.up();
  await see(`${daysAgo(5)}..${daysAgo(1)} (5 intervals)`, region('Restatement'));
  await page.getByLabel('From', { exact: true }).fill('soon');
  await page.keyboard.press('Enter');
  await see('is not a time', region('Restatement'));
  await page.goto(preview);
  await button('Restate in prod').click();
  await see('Promoted');
  expect((await box.tidemark.asset('shop.orders')).batches[0]).toMatchObject({
    jobId: page.url().split('/').at(-1),
    start: `${daysAgo(3)}T00:00:00Z`,
    intervals: 2,
  });

  // An asset in TypeScript has a group, and materialisations.
  await link('Assets').click();
  await page.getByLabel('Group', { exact: true }).selectOption('billing');
  await hasNodes(['shop.fees']);
  await button(/^shop\.fees/).click();
  await link('Open').click();
  await link('billing').waitFor();
  const calls = region('Latest materialisations');
  await calls.getByText('2 rows').click();
  await see(/^pages\s*0$/, calls);
  await see(`warn: ${MARKUP}`, calls);

  // Quality leads to the rows. Names and data stay text.
  await link('Quality').click();
  await button(/: quarantined$/).click();
  await see('1 row in quarantine');
  await page.getByRole('cell', { name: MARKUP }).waitFor();
  await link('Open the asset at this day').click();
  await page.getByRole('heading', { name: ODD_NAME }).waitFor();
  await see('(1 interval)', region('Restatement'));
  await see('3 days', region('Contract and audits'));
  await region('Contract and audits').getByRole('row', { name: 'id Allowed orders' }).waitFor();
  expect(await page.locator('main img, h1 b').count()).toBe(0);

  // A plan waits.
  const file = 'models/reports/daily_revenue.sql';
  box.write({
    [file]: readFileSync(join(box.root, file), 'utf8').replace("status <> 'cancelled'", "status = 'delivered'"),
  });
  const handle = await box.apply('prod', { ...now, requireApproval: true });
  await handle.wait({ untilApproval: true });
  await box.tidemark.schedules.sync();

  // Read-only and with Temporal down, it shows the same, and no action.
  const viewer = await startUi(box, ['--read-only'], { TEMPORAL_ADDRESS: await deadAddress() });
  const other = await page.context().browser().newPage();
  await other.goto(viewer.url.replace('/?', '/runs?'));
  await see('The janitor', other);

  await link('1 plan to review').click();
  await see("status = 'delivered'", region('Changes').locator('.diff .good'));
  await button(/^reports\.daily_revenue Edited/).waitFor();
  await button(/^reports\.weekly_revenue Rebuilt/).waitFor();
  await see('passed', region('Checks'));
  await button('Sample rows').first().click();
  await region('Data diff').locator('mark').first().waitFor();
  expect(await link('Workflow in Temporal').getAttribute('href')).toContain(`/workflows/${handle.workflowId}`);
  await button('Pause').click();
  await see('Paused');
  await button('Resume').click();
  await see('Awaiting approval');

  await see('Cannot reach Temporal', other);
  await other.goto(`${viewer.origin}/plans/${handle.id}`);
  await see('This page is read-only', other);
  await see("status = 'delivered'", other);
  expect(await button(/Approve|Reject|Pause|Cancel/, other).count()).toBe(0);
  await other.close();

  const isRight = `SELECT sum(orders) = (SELECT count(*) FROM shop.orders WHERE status = 'delivered') FROM reports.daily_revenue`;
  expect(await box.value(isRight)).toBe('f');
  await page.getByLabel('Comment').fill(MARKUP);
  await button('Approve').press('Enter');
  await see('Promoted');
  await see(MARKUP);
  expect(await box.value(isRight)).toBe('t');
  expect((await box.tidemark.history())[0]).toMatchObject({
    planId: handle.id,
    approvedBy: 'reviewer',
    comment: MARKUP,
  });

  // Schedules pause and resume. A run that waits for a lock shows as building, and is cancelled.
  await link('Runs and schedules').click();
  const schedule = region('Schedules').getByRole('row', { name: /^prod/ });
  await button('Pause', schedule).click();
  await see('Paused', schedule);
  const states = (await box.tidemark.schedules.list('prod')).map(({ purpose, state }) => `${purpose} ${state}`);
  expect(states.sort()).toEqual(['run paused', 'sla active']);
  await button('Resume', schedule).click();
  await see('Active', schedule);
  const blocker = await box.session();
  await blocker.sql('BEGIN; LOCK raw.payments');
  const run = await box.tidemark.run('prod', { executionTime: 'tomorrow' });
  await eventually(async () => (await box.tidemark.asset('shop.orders')).health === 'building');
  await button('Cancel').click();
  await button('Yes, cancel it').click();
  await see('Cancelled');
  expect((await run.status()).phase).toBe('cancelled');
  await blocker.sql('ROLLBACK');

  const ground = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await ground();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await ground()).not.toBe(light);
  await page.goto(`${origin}/assets/shop.order`);
  await see('Did you mean shop.orders?');
  await stop();
  await see('The server does not answer');
});
