import type { Break, BreakExplanation, KeyDifferences, ReconcileReport } from '../index.ts';
import { plural } from '../words.ts';
import { colors, indent, printable, table } from './text.ts';

const UNEXPLAINED_SHOWN = 20;

const CAUSES: Readonly<Record<BreakExplanation['cause'], string>> = {
  loss: 'rows of the source are missing',
  duplication: 'rows are there more often than in the source',
  'changed values': 'the rows are there, with other values',
  'extra rows': 'the source has no such rows',
  'late data': 'the source moved after the load',
  imbalance: 'the two sides do not add up to the same',
};

function describeKeys({ columns, counts, isComplete, examples }: KeyDifferences): string[] {
  const spell = (key: readonly (string | null)[]) => {
    const text = key.map((value) => value ?? 'NULL').join(', ');
    return key.length > 1 ? `(${text})` : text;
  };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([fault, count]) => {
      const shown = examples.filter((example) => example.fault === fault).map(({ key }) => spell(key));
      const amount = `${isComplete ? '' : 'at least '}${plural(count, 'key')} ${fault}`;
      return `${amount}: ${spell(columns)} ${[...shown, ...(count > shown.length ? ['…'] : [])].join(', ')}`;
    });
}

function describeExplanation({ cause, keys, layers, firstLayer, prerequisite, command }: BreakExplanation): string {
  const found = keys
    ? describeKeys(keys)
    : cause === 'imbalance'
      ? []
      : ['not known; give the audit a key that both sides have'];
  const lines = [
    ['Cause', `${cause}: ${CAUSES[cause]}`],
    ...found.map((text, i) => [i === 0 ? 'Keys' : '', text]),
    ['Begins in', firstLayer],
    ...(layers.length > 1 ? [['Layers', layers.map(({ name, state }) => `${name} ${state}`).join(', ')]] : []),
    ...(prerequisite ? [['First', prerequisite]] : []),
    [prerequisite ? 'Then' : 'To mend it', command],
  ];
  return lines
    .map(([label = '', text = '']) => `${colors.bold(label.padEnd(10))}  ${printable(text).replaceAll('\n', '\\n')}`)
    .join('\n');
}

function describeBreak({ model, audit, period, isPublished, measures, explanation }: Break): string {
  const rows = measures.map(({ measure, expected, actual, variance, direction }) => [
    measure,
    expected,
    actual,
    variance && direction ? `${variance.replace('-', '')} ${direction}` : 'differs',
  ]);
  return [
    `${colors.red('Break:')} ${printable(`${model}, ${period}, ${audit}`)}${isPublished ? '' : ', in a batch that was rolled back'}`,
    indent(table(['measure', 'expected', 'actual', 'variance'], rows)),
    ...(explanation ? [indent(describeExplanation(explanation))] : []),
  ].join('\n');
}

export function describeReconciliation({ environment, results, breaks, errors }: ReconcileReport): string {
  const shown = breaks.filter(({ explanation }, i) => explanation ?? i >= breaks.length - UNEXPLAINED_SHOWN);
  const hidden = breaks.length - shown.length;
  const models = new Set(results.map(({ model }) => model));
  const intervals = new Set(results.map(({ model, span }) => `${model} ${span?.start ?? ''}`));
  const isExplained = breaks.some(({ explanation }) => explanation);
  const found =
    breaks.length === 0
      ? 'no breaks.'
      : `${plural(breaks.length, 'break')}.${isExplained ? '' : ' --explain finds the cause.'}`;
  return [
    ...(hidden > 0 ? [`${plural(hidden, 'more break')} in \`tidemark evidence\`, or with --json.`] : []),
    ...shown.map(describeBreak),
    ...errors.map(({ model, message }) => `${colors.red('Not reconciled:')} ${printable(`${model}: ${message}`)}`),
    printable(
      `Compared ${plural(intervals.size, 'interval')} of ${plural(models.size, 'model')} in ${environment}: ${found}`,
    ),
  ].join('\n');
}
