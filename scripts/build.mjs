// Compiles the package and bundles its workflows, so that a worker starts without running webpack.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { buildSync } from 'esbuild';
import { buildPage } from './build-page.mjs';

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
rmSync('dist/src/cli', { recursive: true });

// Node loads modules one by one, which every command would pay for: ours, and those of these packages.
const BUNDLED = [
  'zod',
  'yaml',
  'picomatch',
  'cron-parser',
  'csv-parse',
  'diff',
  'commander',
  '@temporalio/client',
  '@temporalio/common',
];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
buildSync({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/src/cli',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  // Those that are CommonJS require Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  format: 'esm',
  platform: 'node',
  target: 'node20',
});
chmodSync('dist/src/cli/main.js', 0o755);
buildPage();

// The entry that the plugin gives to a user's bundler. CommonJS, since `export *` would drop their default workflow.
writeFileSync(
  'dist/workflows/merged.cjs',
  "module.exports = { ...require('./index.js'), ...require('tidemark-host-workflows') };\n",
);

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  logger: new DefaultLogger('ERROR'),
});
writeFileSync('dist/workflow-bundle.js', code);
