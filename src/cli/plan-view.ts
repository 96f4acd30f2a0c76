import type { Backfill, Change, Plan } from '../index.ts';
import { describeSpan } from '../time/instant.ts';
import { listSome, plural } from '../words.ts';
import { align, colors, indent, printable } from './text.ts';

const GROUPS: readonly { change: Change['change']; title: string; mark: string }[] = [
  { change: 'added', title: 'Added', mark: colors.green('+') },
  { change: 'removed', title: 'Removed', mark: colors.red('-') },
  { change: 'direct', title: 'Changed directly', mark: colors.yellow('~') },
  { change: 'indirect', title: 'Changed indirectly', mark: colors.yellow('~') },
  { change: 'metadata', title: 'Metadata only', mark: colors.cyan('~') },
];

export function describeIntervals(intervals: Backfill['intervals']): string {
  return listSome(
    intervals.map(([start, end]) => describeSpan({ start: Date.parse(start), end: Date.parse(end) })),
    3,
  );
}

function section(title: string, body: string): string[] {
  return body ? [`${colors.bold(title)}\n${indent(body)}`] : [];
}

function colorDiff(diff: string): string {
  const paint = { '+': colors.green, '-': colors.red, '@': colors.cyan } as Record<
    string,
    ((text: string) => string) | undefined
  >;
  return printable(diff)
    .trimEnd()
    .split('\n')
    .map((line) => paint[line.charAt(0)]?.(line) ?? line)
    .join('\n');
}

function describeChange({ model, change, category, reasons, diff }: Change, mark: string, showDiff: boolean): string {
  if (change === 'added' || change === 'removed') return `${mark} ${printable(model)}`;
  const label = category && category !== 'metadata' ? ` (${category.replace('_', '-')})` : '';
  const line = `${mark} ${printable(model)}${label}: ${printable(reasons.join('; '))}`;
  return showDiff && diff ? `${line}\n${indent(colorDiff(diff), 4)}` : line;
}

function describeBackfill({ model, intervals, isWhole, intervalCount, afterApproval }: Backfill): string[] {
  const extent = isWhole ? 'in full' : `${describeIntervals(intervals)} (${plural(intervalCount, 'interval')})`;
  return [printable(model), extent, afterApproval ? colors.dim('served by prod: filled on promotion') : ''];
}

export function describePlan(plan: Plan, showDiff: boolean): string {
  const { environment, comparedWith } = plan;
  const warnings = plan.warnings.map((warning) => `${colors.yellow('Note:')} ${printable(warning)}`);
  if (plan.isEmpty) {
    const isNew = comparedWith !== environment && comparedWith !== null;
    const verdict = isNew
      ? `the project is the same as ${comparedWith}. To make ${environment} all the same, add --include-unmodified.`
      : `${environment} matches the project.`;
    return [`No changes: ${verdict}`, ...warnings].join('\n');
  }
  const origin =
    comparedWith === environment ? '' : comparedWith ? `, compared with ${comparedWith}` : ', which is new';
  return [
    colors.bold(`Plan for ${environment}${origin}`),
    ...GROUPS.flatMap(({ change, title, mark }) =>
      section(
        title,
        plan.changes
          .filter((item) => item.change === change)
          .map((item) => describeChange(item, mark, showDiff))
          .join('\n'),
      ),
    ),
    ...section('To repair, since a table or view has vanished', printable(plan.repairs.join('\n'))),
    ...section('To build', align(plan.backfills.map(describeBackfill))),
    ...section('To audit without building', printable(plan.audits.join('\n'))),
    [
      `${plural(plan.views.length, 'view')} will change${plan.backfills.length === 0 ? ', and nothing is computed' : ''}.`,
      ...warnings,
    ].join('\n'),
  ].join('\n\n');
}
