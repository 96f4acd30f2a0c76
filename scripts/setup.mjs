// Brings a checkout to where it can run: installs what is missing and rebuilds what is out of date.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file));
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) run('npm ci --include=dev');

const sources = ['worker.ts', 'tsconfig.json', ...['src', 'workflows', 'activities'].flatMap(filesIn)];
const built = modified('dist/workflow-bundle.js');
if (sources.some((file) => modified(file) > built)) run('npm run --silent build');
