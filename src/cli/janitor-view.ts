import type { JanitorReport, Removed } from '../index.ts';
import { plural } from '../words.ts';
import { align, colors, indent, printable } from './text.ts';

const UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB'];

/** In PostgreSQL's units, which count by 1024. */
function describeBytes(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power] ?? ''}`;
}

function describeSubject({ type, name, model, bytes }: Removed): string[] {
  return [type, printable(name), printable(model ?? ''), bytes === undefined ? '' : describeBytes(bytes)];
}

export function describeReport(
  { removed, kept, bytesFreed, unlisted, records }: JanitorReport,
  isDryRun: boolean,
): string {
  const reasons = kept.map(
    (item) => `${describeSubject(item).filter(Boolean).join('  ')}\n  ${printable(item.reason)}`,
  );
  const rows = Object.values(records).reduce((sum, count) => sum + count, 0);
  return [
    removed.length > 0 &&
      `${colors.bold(isDryRun ? 'Would remove:' : 'Removed:')}\n${indent(align(removed.map(describeSubject)))}`,
    kept.length > 0 && `${colors.bold(isDryRun ? 'Would keep:' : 'Kept:')}\n${indent(reasons.join('\n'))}`,
    unlisted > 0 && `${plural(unlisted, 'more is', 'more are')} not listed.`,
    kept.some(({ cause }) => cause === 'history') && 'To give up the history in a table: tidemark janitor --drop TABLE',
    rows > 0 && `Deleted ${plural(rows, 'row')} of unused definitions and old logs.`,
    removed.length === 0 ? 'Nothing to remove.' : `${isDryRun ? 'Would free' : 'Freed'} ${describeBytes(bytesFreed)}.`,
  ]
    .filter(Boolean)
    .join('\n');
}
