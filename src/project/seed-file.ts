import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { fail, type Place } from '../errors.ts';
import type { SeedKind } from '../model/kind.ts';
import { countLines } from '../sql/text.ts';
import { plural } from '../words.ts';

export interface CsvRow extends Place {
  readonly fields: readonly string[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_ROW_BYTES = 64 * 1024 * 1024;

async function* textOf(root: string, { path, csv }: SeedKind): AsyncGenerator<string> {
  const decoder = new TextDecoder(csv.encoding, { fatal: true });
  try {
    for await (const bytes of createReadStream(resolve(root, path)))
      yield decoder.decode(bytes as Buffer, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    const hint = "Save it as UTF-8, or name its encoding: csv_settings (encoding = 'windows-1252').";
    fail({ file: path, line: 1 }, `this file is not ${csv.encoding.toUpperCase()} text`, hint);
  }
}

/** The first line, without what is in quotes. */
async function headerLineOf(root: string, kind: SeedKind): Promise<string> {
  for await (const text of textOf(root, kind)) {
    const unquoted = text.trimStart().replace(/"[^"]*"/g, '""');
    return unquoted.split(/[\r\n]/, 1)[0] ?? '';
  }
  return '';
}

/** Without a setting, the delimiter is the only one that the header holds. Spreadsheets choose it by locale. */
export async function delimiterOf(root: string, kind: SeedKind): Promise<string> {
  return kind.csv.delimiter ?? delimiterIn(await headerLineOf(root, kind));
}

export function delimiterIn(header: string): string {
  const [only = ',', another] = DELIMITERS.filter((delimiter) => header.includes(delimiter));
  return another ? ',' : only;
}

/** A header typed as `id, name` shows that a space after a delimiter is layout. */
async function isSpacedOut(root: string, kind: SeedKind, delimiter: string): Promise<boolean> {
  const [, ...names] = (await headerLineOf(root, kind)).split(delimiter);
  return names.length > 0 && names.every((name) => name.startsWith(' '));
}

/** Streams a seed's header and then its rows, in groups. Empty rows are left out, and the rest are of one width. */
export async function* readCsv(root: string, kind: SeedKind, delimiter: string): AsyncGenerator<CsvRow[]> {
  const { path: file, csv } = kind;
  const parser = parse({
    delimiter,
    quote: csv.quote,
    escape: csv.escape,
    ltrim: delimiter.trim() !== '' && (csv.skipInitialSpace || (await isSpacedOut(root, kind, delimiter))),
    record_delimiter: csv.lineTerminator ?? ['\r\n', '\n', '\r'],
    relax_column_count: true,
    max_record_size: MAX_ROW_BYTES,
  });
  // An error of the source reaches the loop below through the parser.
  pipeline(textOf(root, kind), parser, () => undefined);

  let header: CsvRow | undefined;
  let width = 0;
  let line = 1;
  try {
    for await (const first of parser) {
      const rows: CsvRow[] = [];
      for (let record: unknown = first; record; record = parser.read()) {
        const fields = (record as string[]).map((field) =>
          field.includes('\r') ? field.replace(/\r\n?/g, '\n') : field,
        );
        const row = { file, line, fields };
        line += fields.reduce((lines, field) => lines + countLines(field), 1);
        if (fields.every((field) => field.trim() === '')) continue;
        if (fields.some((field) => field.includes('\0')))
          fail(
            row,
            'this row holds a NUL character, which PostgreSQL cannot store',
            'Remove it, or save the file as UTF-8.',
          );
        // Spreadsheets add empty columns on the right.
        if (!header) [header, width] = [row, fields.findLastIndex((name) => name.trim() !== '') + 1];
        if (fields.length !== header.fields.length) failRagged(row, header, width);
        rows.push(width === fields.length ? row : withoutUnnamed(row, header, width));
      }
      yield rows;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const hint = `A field that holds ${csv.quote} must be in quotes, with each inner quote doubled. For spaces after delimiters, set csv_settings (skipinitialspace = true).`;
    const at = error.code === 'CSV_QUOTE_NOT_CLOSED' ? line : Number(error.lines);
    fail({ file, line: at }, error.message.replace(/:.*/s, '').toLowerCase(), hint);
  }
}

function withoutUnnamed(row: CsvRow, header: CsvRow, width: number): CsvRow {
  const filled = row.fields.findIndex((field, i) => i >= width && field.trim() !== '');
  if (filled >= 0) {
    const hint = 'If this line is a title above the header, remove it. Otherwise name or remove the column.';
    fail(header, `column ${filled + 1} has no name, but a value on line ${row.line}`, hint);
  }
  return { ...row, fields: row.fields.slice(0, width) };
}

function failRagged(row: CsvRow, header: CsvRow, width: number): never {
  const message = `this row has ${plural(row.fields.length, 'field')}, but the header on line ${header.line} has ${header.fields.length}`;
  const hint =
    width === 1
      ? `If line ${header.line} is a title or a note above the header, remove it.`
      : 'Quote values that hold the delimiter, and remove titles, notes and totals.';
  return fail(row, message, hint);
}
