import { plural } from '../words.ts';
import type { DiffReport, RowCounts, TableDiff } from './result.ts';

/** Models' names and counts, never a value, and short: fit for Temporal and for notifications. */
export interface DiffSummary {
  readonly equal: boolean;
  /** "2 of 3 compared models differ, 1 added." */
  readonly headline: string;
  /** The first of those that differ. */
  readonly models: readonly { readonly model: string; readonly text: string; readonly rows: RowCounts | null }[];
  /** How many more differ. */
  readonly more: number;
}

const MAX_MODELS = 20;

const count = (number: number) => number.toLocaleString('en-US');

const counted = (parts: readonly (readonly [number, string])[]) =>
  parts.filter(([number]) => number > 0).map(([number, what]) => `${count(number)} ${what}`);

/** Rounded towards the middle, so that only all is 100% and only none is 0%. */
export function percentage(part: number, whole: number): string {
  if (part === whole) return '100%';
  const hundredths = Math.floor((part * 10_000) / whole);
  return part > 0 && hundredths === 0 ? '<0.01%' : `${hundredths / 100}%`;
}

export function describeRows(rows: RowCounts): string {
  const { matching, different, onlyInSource, onlyInTarget, duplicateKeys } = rows;
  const all = matching + different + onlyInSource + onlyInTarget;
  return [
    all === 0 ? 'no rows' : `${plural(matching, 'row')} matching (${percentage(matching, all)})`,
    ...counted([
      [different, 'different'],
      [onlyInSource, 'only in source'],
      [onlyInTarget, 'only in target'],
    ]),
    ...(duplicateKeys > 0 ? [plural(duplicateKeys, 'duplicate key')] : []),
  ].join(', ');
}

function describeBriefly({ schema, rows, reason }: TableDiff): string {
  const columns = counted(
    (['added', 'removed', 'retyped', 'reordered'] as const).map((how) => [schema[how].length, how]),
  );
  return [columns.length > 0 && `columns: ${columns.join(', ')}`, rows ? describeRows(rows) : reason]
    .filter(Boolean)
    .join('; ');
}

export function summarise({ equal, diffs, onlyInSource, onlyInTarget }: DiffReport): DiffSummary {
  const differing = diffs.filter((diff) => !diff.equal);
  const compared =
    diffs.length === 0
      ? 'No model that both sides have was rebuilt'
      : `${count(differing.length)} of ${plural(diffs.length, 'comparison')} found differences`;
  const others = [
    onlyInTarget.length > 0 && `${plural(onlyInTarget.length, 'model')} added`,
    onlyInSource.length > 0 && `${plural(onlyInSource.length, 'model')} removed`,
  ];
  return {
    equal,
    headline: `${[compared, ...others].filter(Boolean).join('; ')}.`,
    models: differing
      .slice(0, MAX_MODELS)
      .map((diff) => ({ model: diff.model, text: describeBriefly(diff), rows: diff.rows })),
    more: Math.max(0, differing.length - MAX_MODELS),
  };
}
