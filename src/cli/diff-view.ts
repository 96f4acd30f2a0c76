import { summarise } from '../diff/summary.ts';
import type { DiffReport, JobStatus, TableDiff } from '../index.ts';
import { listSome } from '../words.ts';
import { linesOf, sectionsOf, type Cell } from './diff-sections.ts';
import { MAX_CHARACTERS, text } from './plan-markdown.ts';
import { align, colors, indent, printable } from './text.ts';

const verdictOf = ({ equal, rows }: TableDiff) => (equal ? 'equal' : rows ? 'differs' : 'not compared');

function overview(report: DiffReport): string[] {
  const only = (side: string, models: readonly string[]) =>
    models.length > 0 ? [`Only in ${side}: ${listSome(models, 20)}`] : [];
  return [
    ...only(report.source, report.onlyInSource),
    ...only(report.target, report.onlyInTarget),
    report.equal ? 'No differences.' : summarise(report).headline,
  ];
}

export function diffAsText(report: DiffReport): string {
  const cell = (value: Cell) => (typeof value === 'string' ? printable(value) : colors.yellow(printable(value.marked)));
  const diffs = report.diffs.map((diff) => {
    const sections = sectionsOf(diff).map(
      ({ title, columns, rows }) =>
        `\n${title}:\n${indent(align([columns.map((name) => colors.bold(printable(name))), ...rows.map((row) => row.map(cell))]))}`,
    );
    const heading = `${colors.bold(printable(diff.model))}: ${(diff.equal ? colors.green : colors.yellow)(verdictOf(diff))}`;
    return `${heading}\n${indent([...linesOf(diff).map(printable), ...sections].join('\n'))}`;
  });
  const sides = printable(`Source: ${report.source}. Target: ${report.target}.`);
  return [sides, ...diffs, printable(overview(report).join('\n'))].join('\n\n');
}

/** As a pull-request comment. */
export function diffAsMarkdown(report: DiffReport): string {
  const cell = (value: Cell) => (typeof value === 'string' ? text(value) : `**${text(value.marked)}**`);
  const line = (cells: readonly Cell[]) => `| ${cells.map(cell).join(' | ')} |`;
  const parts = [
    `## tidemark table_diff: ${text(`${report.source} → ${report.target}`)}`,
    ...overview(report).map(text),
  ];
  const counts = report.diffs.map((diff) =>
    [`### ${text(diff.model)}: ${verdictOf(diff)}`, ...linesOf(diff).map(text)].join('\n\n'),
  );
  const tables = report.diffs.map((diff) =>
    sectionsOf(diff).map(({ title, columns, rows }) =>
      [`${title}:\n`, line(columns), line(columns.map(() => '---')), ...rows.map(line)].join('\n'),
    ),
  );
  // Every model's counts get their room before any table does.
  let room = MAX_CHARACTERS - parts.join('\n\n').length;
  const fits = ({ length }: string) => length + 2 <= room && (room -= length + 2) >= 0;
  const shown = counts
    .map(fits)
    .flatMap((isShown, i) => (isShown ? [counts[i], ...(tables[i]?.filter(fits) ?? [])] : []));
  const isCut = shown.length < counts.length + tables.flat().length;
  return [...parts, ...shown, ...(isCut ? ['The rest is too long for a comment.'] : [])].join('\n\n');
}

/** For `status`. */
export function describeReviewDiff({ id, environment, phase, diff }: JobStatus): string {
  const isWaiting = phase === 'awaiting_approval';
  const command = `\`tidemark table_diff ${environment}:${id} --show-sample\``;
  if (!diff) return isWaiting ? `The data diff is not ready yet; ${command} computes it now.` : '';
  const { headline, models, more } = summarise(diff);
  const lines = [
    ...models.map(({ model, text: counts }) => `${model}: ${counts}`),
    ...(more > 0 ? [`and ${more} more`] : []),
    ...(isWaiting && models.length > 0 ? [`${command} shows the rows.`] : []),
  ];
  return printable(
    [`Data diff from ${environment} to this plan: ${headline}`, ...lines.map((line) => indent(line))].join('\n'),
  );
}
