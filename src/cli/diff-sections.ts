import { describeRows, percentage } from '../diff/summary.ts';
import type { ColumnStats, TableDiff } from '../index.ts';
import { describeIntervals } from './plan-words.ts';

/** A value that differs from the other side's is marked. */
export type Cell = string | { readonly marked: string };

export interface Section {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

const MAX_CELL = 60;

const count = (number: number) => number.toLocaleString('en-US');

/** Text that could pass for NULL, or whose ends cannot be seen, is quoted. A long one is cut near its difference. */
function show(value: string | null, other?: string | null): string {
  if (value === null) return 'NULL';
  let same = 0;
  if (value.length > MAX_CELL && other && other !== value) while (value[same] === other[same]) same++;
  const start = Math.max(0, same - MAX_CELL / 2);
  const cut = `${start > 0 ? '…' : ''}${value.slice(start, start + MAX_CELL)}${value.length > start + MAX_CELL ? '…' : ''}`;
  return /^$|^NULL$|^[\s"]|\s$|\p{Cc}/u.test(cut) ? JSON.stringify(cut) : cut;
}

const change = (source: string | null, target: string | null): Cell => ({
  marked: `${show(source, target)} → ${show(target, source)}`,
});

/** What was compared and how it came out, a sentence each. */
export function linesOf({ rows, reason, grain, intervals }: TableDiff): string[] {
  const spans = (which: 'compared' | 'onlyInSource' | 'onlyInTarget', words: string) =>
    intervals?.[which].length ? [`${words}: ${describeIntervals(intervals[which], intervals.timeZone)}.`] : [];
  const how = grain.length > 0 ? `by ${grain.join(', ')}` : 'as multisets, since there is no grain';
  return [
    ...spans('compared', 'Compared over the intervals that both sides cover'),
    ...spans('onlyInSource', 'Left out, since only the source covers them'),
    ...spans('onlyInTarget', 'Left out, since only the target covers them'),
    ...(rows
      ? [
          `Rows: ${count(rows.source)} in source, ${count(rows.target)} in target, compared ${how}.`,
          `${describeRows(rows)}.`,
        ]
      : [`No rows were read. ${reason ?? ''}`]),
  ];
}

function statsRow({ name, source, target, difference }: ColumnStats): Cell[] {
  const figures = source ?? target;
  const counts = (['rows', 'nulls', 'distinct'] as const).map((key) => {
    const by = difference?.[key] ?? 0;
    const before = figures?.[key] ?? 0;
    return by === 0
      ? count(before)
      : { marked: `${count(before)} → ${count(before + by)} (${by > 0 ? '+' : ''}${count(by)})` };
  });
  const extremes = (['min', 'max'] as const).map((key) =>
    difference?.[key] ? change(source?.[key] ?? null, target?.[key] ?? null) : show(figures?.[key] ?? null),
  );
  return [difference ? name : `${name} (${source ? 'source' : 'target'} only)`, ...counts, ...extremes];
}

export function sectionsOf({ schema, rows, columns, samples = [], stats = [] }: TableDiff): Section[] {
  const names = columns.map(({ name }) => name);
  const paired = (rows?.matching ?? 0) + (rows?.different ?? 0);
  const sampled = (title: string, wanted: string): Section => ({
    title,
    columns: names,
    rows: samples
      .filter(({ status }) => status === wanted)
      .map(({ source, target, differing }) =>
        names.map((name, i) =>
          differing.includes(name)
            ? change(source?.[i] ?? null, target?.[i] ?? null)
            : show((source ?? target)?.[i] ?? null),
        ),
      ),
  });
  const sections: Section[] = [
    {
      title: 'Schema',
      columns: ['Column', 'Change', 'Type'],
      rows: [
        ...schema.added.map(({ name, type }) => [name, 'added', type]),
        ...schema.removed.map(({ name, type }) => [name, 'removed', type]),
        ...schema.retyped.map(({ name, source, target }) => [name, 'retyped', `${source} → ${target}`]),
        ...schema.reordered.map((name) => [name, 'reordered', '']),
      ],
    },
    {
      title: 'Mismatches',
      columns: ['Column', 'Rows', 'Matching'],
      rows: columns
        .filter(({ mismatches }) => mismatches > 0)
        .map(({ name, mismatches }) => [name, count(mismatches), percentage(paired - mismatches, paired)]),
    },
    sampled('Sample of different rows (source → target)', 'different'),
    sampled('Sample of rows only in source', 'onlyInSource'),
    sampled('Sample of rows only in target', 'onlyInTarget'),
    {
      title: 'Statistics (source → target)',
      columns: ['Column', 'Rows', 'NULLs', 'Distinct', 'Minimum', 'Maximum'],
      rows: stats.map(statsRow),
    },
  ];
  return sections.filter((section) => section.rows.length > 0);
}
