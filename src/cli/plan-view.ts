import type { Change, Finding, Plan } from '../index.ts';
import { listSome } from '../words.ts';
import * as words from './plan-words.ts';
import { align, colors, indent, printable } from './text.ts';

export function describeFinding({ file, line, severity, message, remedy, rule }: Finding): string {
  const label = (severity === 'error' ? colors.red : colors.yellow)(severity);
  return `${printable(file)}:${line}: ${label}: ${printable(message)} ${colors.dim(`[${rule}]`)}\n  ${printable(remedy)}`;
}

const MARKS: Readonly<Record<Change['change'], string>> = {
  added: colors.green('+'),
  removed: colors.red('-'),
  direct: colors.yellow('~'),
  indirect: colors.yellow('~'),
  metadata: colors.cyan('~'),
};

const DIFF_COLORS = new Map([
  ['+', colors.green],
  ['-', colors.red],
  ['@', colors.cyan],
]);

function section(title: string, body: string): string[] {
  return body ? [`${colors.bold(title)}\n${indent(body)}`] : [];
}

function colorDiff(diff: string): string {
  const lines = printable(diff).trimEnd().split('\n');
  return lines.map((line) => DIFF_COLORS.get(line.charAt(0))?.(line) ?? line).join('\n');
}

export function describeChange(change: Change, showDiff: boolean): string {
  const { model, reasons, columns, diff } = change;
  const heading = `${MARKS[change.change]} ${printable(model)}`;
  if (change.change === 'added' || change.change === 'removed') return heading;
  const category = change.category === 'metadata' ? '' : ` (${words.describeCategory(change)})`;
  const schema = columns.flatMap(words.describeSchemaChange).join('\n');
  return [
    `${heading}${category}: ${printable(reasons.join('; '))}`,
    schema && indent(`Columns:\n${colorDiff(schema)}`, 4),
    showDiff && diff && indent(colorDiff(diff), 4),
  ]
    .filter(Boolean)
    .join('\n');
}

export function describePlan(plan: Plan, showDiff: boolean): string {
  const warnings = plan.warnings.map((warning) => `${colors.yellow('Note:')} ${printable(warning)}`);
  if (plan.isEmpty) return [words.describeNoChanges(plan), ...warnings].join('\n');
  const backfills = plan.backfills.map((backfill) => [
    printable(backfill.model),
    words.describeExtent(backfill),
    colors.dim(words.describeEstimate(backfill)),
  ]);
  return [
    colors.bold(printable(`Plan for ${words.describeTarget(plan)}`)),
    ...Object.entries(words.CHANGE_TITLES).flatMap(([kind, title]) => {
      const changes = plan.changes.filter(({ change }) => change === kind);
      return section(title, changes.map((change) => describeChange(change, showDiff)).join('\n'));
    }),
    ...section('To repair, since a table or view has vanished', printable(plan.repairs.join('\n'))),
    ...section('To build', align(backfills)),
    ...section('Spared: below a change, and not rebuilt', printable(listSome(plan.spared, 30))),
    ...section('To audit without building', printable(plan.audits.join('\n'))),
    ...section(
      'Hazards',
      plan.hazards.map(({ name, message }) => `${colors.yellow(name)}: ${printable(message)}`).join('\n'),
    ),
    ...section('Lint', plan.lint.map(describeFinding).join('\n')),
    [words.describeTotals(plan), ...warnings].join('\n'),
  ].join('\n\n');
}
