import type { Change, Plan } from '../index.ts';
import { listSome } from '../words.ts';
import * as words from './plan-words.ts';

/** GitHub refuses a comment of more than 65,536 characters. */
export const MAX_CHARACTERS = 60_000;
const MAX_ROWS = 60;

/** Names and SQL stay text: no markup, no HTML, and nobody is mentioned. */
export function text(plain: string): string {
  return html(plain.replace(/[\\`*[\]|~#]|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, '\\$&'));
}

function html(plain: string): string {
  return plain
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replaceAll('@', '@&#8203;')
    .replace(/\p{Cc}/gu, ' ');
}

function fenced(code: string): string {
  const fence = '`'.repeat((code.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}diff\n${code.trimEnd()}\n${fence}`;
}

function limited(lines: readonly string[]): string[] {
  return lines.length > MAX_ROWS
    ? [...lines.slice(0, MAX_ROWS), '', `…and ${lines.length - MAX_ROWS} more.`]
    : [...lines];
}

function table(title: string, columns: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;
  const body = limited(rows.map((row) => line(row.map(text))));
  return rows.length > 0
    ? [[`### ${title}`, '', line(columns), line(columns.map(() => '---')), ...body].join('\n')]
    : [];
}

function list(title: string, items: readonly string[]): string[] {
  return items.length > 0 ? [[`### ${title}`, '', ...limited(items.map((item) => `- ${text(item)}`))].join('\n')] : [];
}

function details({ model, columns, diff }: Change, showDiff: boolean): string[] {
  const schema = columns.flatMap(words.describeSchemaChange).join('\n');
  const blocks = [schema && `Columns:\n\n${fenced(schema)}`, showDiff && diff && fenced(diff)].filter(Boolean);
  return blocks.length > 0
    ? [[`<details><summary>${html(model)}</summary>`, ...blocks, '</details>'].join('\n\n')]
    : [];
}

/** The plan as a pull-request comment. */
export function planAsMarkdown(plan: Plan, showDiff: boolean): string {
  const parts = [
    `## tidemark plan for ${text(words.describeTarget(plan))}`,
    text(plan.isEmpty ? words.describeNoChanges(plan) : words.describeTotals(plan)),
    ...table(
      'Hazards',
      ['Hazard', 'Detail'],
      plan.hazards.map(({ name, message }) => [name, message]),
    ),
    ...table(
      'Changes',
      ['Model', 'Change', 'Category', 'Why'],
      plan.changes.map((change) => [
        change.model,
        change.change,
        words.describeCategory(change),
        change.reasons.join('; '),
      ]),
    ),
    ...table(
      'To build',
      ['Model', 'Intervals', 'Estimate'],
      plan.backfills.map((backfill) => [
        backfill.model,
        words.describeExtent(backfill),
        words.describeEstimate(backfill),
      ]),
    ),
    ...list('Spared', plan.spared.length > 0 ? [listSome(plan.spared, MAX_ROWS)] : []),
    ...list('To repair', plan.repairs),
    ...list('To audit without building', plan.audits),
    ...list(
      'Lint',
      plan.lint.map(({ file, line, message, remedy, rule }) => `${file}:${line}: ${message} (${rule}). ${remedy}`),
    ),
    ...list('Notes', plan.warnings),
  ];
  let room = MAX_CHARACTERS - parts.join('\n\n').length;
  const diffs = plan.changes.flatMap((change) => details(change, showDiff));
  const fitting = diffs.filter(({ length }) => length + 2 <= room && (room -= length + 2) >= 0);
  const left = diffs.length - fitting.length;
  return [...parts, ...fitting, ...(left > 0 ? [`The diffs of ${left} more are too long for a comment.`] : [])].join(
    '\n\n',
  );
}
