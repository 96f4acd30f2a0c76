import type { AuditReport, CheckResult, QuarantineList } from '../index.ts';
import { describeResult, isNoteworthy } from '../quality/result.ts';
import { plural } from '../words.ts';
import { colors, indent, printable, table } from './text.ts';

const RESULTS_SHOWN = 20;

const HEADINGS = {
  passed: '',
  warned: `${colors.yellow('Warning:')} `,
  quarantined: `${colors.yellow('Quarantined:')} `,
  failed: '',
};

function describeCheck(result: CheckResult): string {
  const { status, sample, query } = result;
  return [
    HEADINGS[status] + printable(describeResult(result)),
    sample && indent(table(sample.columns, sample.rows)),
    query && indent(`To see ${sample ? 'them all' : 'it'}:\n${colors.dim(indent(printable(query)))}`),
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeChecks(results: readonly CheckResult[]): string {
  const more = results.length - RESULTS_SHOWN;
  // A long list must not hide what blocked.
  const isMinor = ({ status }: CheckResult) => Number(status !== 'failed');
  const shown = results.toSorted((a, b) => isMinor(a) - isMinor(b)).slice(0, RESULTS_SHOWN);
  return [...shown.map(describeCheck), ...(more > 0 ? [`${more} more are in \`tidemark evidence\`.`] : [])].join('\n');
}

export function describeAuditReport({ environment, results, errors }: AuditReport): string {
  const count = (wanted: CheckResult['status']) => results.filter(({ status }) => status === wanted).length;
  const summary = `${plural(results.length, 'check')} in ${environment}: ${count('passed')} passed, ${count('warned')} warned, ${count('failed')} failed.`;
  return [
    describeChecks(results.filter(isNoteworthy)),
    ...errors.map(({ model, message }) => `${colors.red('Not audited:')} ${printable(`${model}: ${message}`)}`),
    printable(summary),
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeQuarantine({ counts, rows }: QuarantineList): string {
  const sections = Object.entries(counts).map(([model, count]) => {
    const own = rows.filter((row) => row.model === model);
    const columns = [...new Set(own.flatMap(({ payload }) => Object.keys(payload)))];
    const cells = own.map(({ intervalStart, quarantinedAt, reasons, payload }) => [
      intervalStart ?? 'all',
      quarantinedAt.replace(/\.\d+/, ''),
      reasons.join(', '),
      ...columns.map((column) => payload[column] ?? null),
    ]);
    const rest = own.length < count ? `; ${own.length} shown, and --limit shows more` : '';
    const heading = `${colors.bold(printable(model))}: ${plural(count, 'row')} in quarantine${rest}`;
    return own.length > 0
      ? `${heading}\n${indent(table(['interval', 'since', 'reason', ...columns], cells))}`
      : heading;
  });
  return sections.join('\n') || 'Nothing is in quarantine.';
}
