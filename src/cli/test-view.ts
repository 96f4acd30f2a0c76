import { describeProblem } from '../errors.ts';
import { TestsFailed, type Mismatch, type TestReport, type TestResult } from '../unit-tests/report.ts';
import { plural } from '../words.ts';
import { align, colors, indent, printable } from './text.ts';

const ROWS_SHOWN = 20;

/** In quotes where the bare text would hide a difference. */
function show(value: string | null): string {
  if (value === null) return 'NULL';
  return printable(/^(NULL)?$|^\s|\s$|[\n\t]/.test(value) ? JSON.stringify(value) : value);
}

function describeMismatch(mismatch: Mismatch, isVerbose: boolean): string {
  const { rows, rowsLeftOut } = mismatch;
  const columns = mismatch.columns.map(({ name }) => name);
  const shown = isVerbose ? rows : rows.slice(0, ROWS_SHOWN);
  const lines = shown.flatMap(({ expected, actual, changed = [] }) => {
    if (!expected) return [[colors.red('unexpected'), ...(actual ?? []).map(show)]];
    if (!actual) return [[colors.green('missing'), ...expected.map(show)]];
    const differs = columns.map((column) => changed.includes(column));
    return [
      ['expected', ...expected.map((value, i) => (differs[i] ? colors.green(show(value)) : show(value)))],
      ['  but got', ...actual.map((value, i) => (differs[i] ? colors.red(show(value)) : ''))],
    ];
  });
  const more = rows.length - shown.length + rowsLeftOut;
  const table = align([['', ...columns.map((column) => colors.bold(printable(column)))], ...lines]);
  return `${printable(describeProblem(mismatch))}\n${indent(table)}${more > 0 ? `\n  and ${more} more` : ''}`;
}

export function describeFaults({ mismatches, problems }: TestResult, isVerbose: boolean): string {
  return [
    ...problems.map((problem) => printable(describeProblem(problem))),
    ...mismatches.map((mismatch) => describeMismatch(mismatch, isVerbose)),
  ].join('\n');
}

function describeTest(test: TestResult, isVerbose: boolean): string[] {
  const { status, file, name, description } = test;
  const title = printable(
    `${name === file ? file : `${file}::${name}`}${description ? ` (${description.trim()})` : ''}`,
  );
  if (status === 'passed') return isVerbose ? [`${colors.green('ok')}    ${title}`] : [];
  return [
    `${colors.red(status === 'failed' ? 'FAIL ' : 'ERROR')} ${title}\n${indent(describeFaults(test, isVerbose))}\n`,
  ];
}

export function describeReport({ tests, passed, failed, errors }: TestReport, isVerbose: boolean): string {
  if (tests.length === 0)
    return 'There are no unit tests. They go in tests/, in YAML files whose names begin with test.';
  const faults = [failed > 0 ? `, ${failed} failed` : '', errors > 0 ? `, ${errors} could not run` : ''].join('');
  return [...tests.flatMap((test) => describeTest(test, isVerbose)), `${plural(passed, 'test')} passed${faults}.`].join(
    '\n',
  );
}

/** Shows the differences of the tests that stopped a plan, and leaves the error only its conclusion. */
export function showFailedTests(error: unknown): never {
  if (error instanceof TestsFailed) {
    console.error(describeReport(error.report, false));
    error.message = 'No plan was made, since unit tests failed. Mend them, or add --skip-tests.';
  }
  throw error;
}
