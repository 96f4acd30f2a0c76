import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { CLI, defer } from './folder.ts';

const executablePath = spawnSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).stdout.trim();
if (!executablePath) process.stderr.write("Chromium is not installed, so the web page's browser tests are skipped.\n");

export const browserTest = (title, run) => (executablePath ? test : test.skip)(title, run, 240_000);

/** Starts `tidemark ui`, and gives the address that it prints. */
export async function startUi({ root }, args = [], env = {}) {
  const child = spawn(process.execPath, [CLI, 'ui', '--port', '0', '--no-open', ...args], {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const stop = () => child.kill() && exited;
  defer(stop);
  for await (const url of createInterface(child.stdout)) return { url, origin: new URL(url).origin, stop };
  throw new Error('tidemark ui printed no address.');
}

/** The test fails if the page throws, breaks its content policy, or tries to reach another server. */
export async function openPage(url) {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const faults = [];
  page.setDefaultTimeout(30_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).hostname !== '127.0.0.1' && faults.push(request.url()));
  defer(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}
