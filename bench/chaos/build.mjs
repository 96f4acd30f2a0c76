// A run uses a copy of the build, which it may break on purpose to show that it would notice.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

/** Each edit is a file, a text in it and its replacement. */
export const SABOTAGE = {
  // Under REPEATABLE READ, the write of the ledger row would stand in for the lock, so that goes too.
  lock: [
    ['src/state/ledgers.js', 'lockStatement(relationsOf(locked))', 'sql `SELECT`'],
    ['src/deploy/fill.js', 'isRepeatable: true, beginsWithOurs', 'beginsWithOurs'],
  ],
  // The rows commit first, and their ledger entry after them.
  commit: [
    ['src/deploy/batch.js', 'export function closeBatch', 'export async function closeBatch'],
    [
      'src/deploy/batch.js',
      'tx.defer(...closing,',
      "await tx.run('COMMIT'); await tx.run('BEGIN'); tx.defer(...closing,",
    ],
  ],
};

/** Gives the copy's `dist`. */
export function copyBuild(folder, sabotage) {
  for (const name of ['dist', 'package.json']) cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  for (const [name, text, replacement] of SABOTAGE[sabotage] ?? []) {
    const file = join(folder, 'dist', name);
    const code = readFileSync(file, 'utf8');
    if (!code.includes(text)) throw new Error(`${name} no longer has "${text}"; update bench/chaos/build.mjs.`);
    writeFileSync(file, code.replace(text, replacement));
  }
  return join(folder, 'dist');
}
