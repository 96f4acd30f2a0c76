import { exec } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { down } from '../../src/local/service.ts';
import { defer, Folder } from '../support/folder.ts';

// Without what `npm test` sets, npm takes the folder that it runs in for the project.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|config_local)/.test(name)),
);
const shell = async ({ root }, command) => (await promisify(exec)(command, { cwd: root, env })).stdout;

test('the packed package, with only its dependencies, deploys a new project', async () => {
  // Packed from a copy without scripts, since `prepare` would rebuild dist/ under the other tests.
  const manifest = { ...JSON.parse(readFileSync('package.json', 'utf8')), scripts: {} };
  const source = new Folder({ 'package.json': JSON.stringify(manifest) });
  for (const path of manifest.files) cpSync(path, join(source.root, path), { recursive: true });
  const tarball = join(source.root, (await shell(source, 'npm pack --silent')).trim());

  const folder = new Folder({ 'package.json': '{}' });
  defer(() => down(folder.root));
  await shell(folder, `npm install --prefer-offline --no-audit --no-fund "${tarball}"`);
  expect(await shell(folder, 'npx --no tidemark init && npx --no -- tidemark plan --auto-apply')).toContain(
    'Promoted to prod.',
  );
  expect(await shell(folder, 'npx --no tidemark fetchdf "TABLE example.summary"')).toMatch(/\n5 +478.50\n/);
}, 300_000);
