import { isatty } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';

// Its own detection colours whatever runs in CI, even a pipe.
export const colors = picocolors.createColors(
  process.env.FORCE_COLOR === undefined ? isatty(1) && !process.env.NO_COLOR : process.env.FORCE_COLOR !== '0',
);

/** Names and data come from users, and must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** For XML and HTML. */
export function markupText(text: string): string {
  return printable(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function indent(text: string, spaces = 2): string {
  return text.replace(/^(?=.)/gm, ' '.repeat(spaces));
}

const widthOf = (cell: string) => Array.from(stripVTControlCharacters(cell)).length;

/** Aligns cells that are already printable. */
export function align(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, widthOf(cell))));
  return rows
    .map((row) =>
      row
        .map((cell, i) => cell + ' '.repeat((widths[i] ?? 0) - widthOf(cell)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function table(columns: readonly string[], rows: readonly (readonly (string | null)[])[]): string {
  const cell = (value: string | null) =>
    value === null ? colors.dim('NULL') : printable(value).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
  return align([columns.map((column) => colors.bold(cell(column))), ...rows.map((row) => row.map(cell))]);
}
