import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// By the package's own name, which is right from the sources and from the build alike.
const manifest = createRequire(import.meta.url).resolve('tidemark/package.json');

/** A file of the built package. */
export function builtFile(path: string): string {
  return join(dirname(manifest), 'dist', path);
}

export function packageVersion(): string {
  return (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;
}

export const WORKFLOW_BUNDLE = builtFile('workflow-bundle.js');
