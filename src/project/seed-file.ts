import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fail } from '../errors.ts';
import type { SeedKind } from '../model/kind.ts';
import { placeOfIndex } from '../sql/tokens.ts';
import { plural } from '../words.ts';
import { eachCsvRow, isFilled, type CsvRow } from './csv.ts';
import { decodeFile } from './files.ts';

/** The file is read whole, and its text must fit in one string. */
const MAX_MEGABYTES = 250;
const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_CHARACTERS = 1 << 16;

export const UNNAMED_HINT = 'If this line is a title above the header, remove it. Otherwise name or remove the column.';

/** Refuses a file that is too large before reading any of it. */
export function readSeedFile(root: string, path: string): { bytes: Buffer; digest: string } {
  const megabytes = Math.ceil(statSync(resolve(root, path)).size / 1e6);
  if (megabytes > MAX_MEGABYTES) {
    fail(
      { file: path, line: 1 },
      `this seed has ${megabytes} MB; the limit is ${MAX_MEGABYTES}`,
      "Load it into a table, as with psql's \\copy, and read that as a source.",
    );
  }
  const bytes = readFileSync(resolve(root, path));
  return { bytes, digest: hash('sha256', bytes) };
}

/** Without a setting, the delimiter is the only one that the header holds. Spreadsheets choose it by locale. */
export function delimiterIn(header: string): string {
  const [only = ',', another] = DELIMITERS.filter((delimiter) => header.includes(delimiter));
  return another ? ',' : only;
}

/** A header typed as `id, name` shows that a space after a delimiter is layout. */
function isSpacedOut(header: string, delimiter: string): boolean {
  const [, ...names] = header.split(delimiter);
  return names.length > 0 && names.every((name) => name.startsWith(' '));
}

export interface SeedFile {
  readonly delimiter: string;
  readonly header: CsvRow;
  /** Empty rows are left out, and the rest are of the header's width. */
  readonly eachRow: (take: (row: CsvRow) => void) => void;
}

export function openCsv(root: string, { path: file, csv, digest }: SeedKind): SeedFile {
  const found = readSeedFile(root, file);
  if (found.digest !== digest) fail({ file, line: 1 }, 'this file has changed since it was planned', 'Plan again.');
  const hint = "Save it as UTF-8, or name its encoding: csv_settings (encoding = 'windows-1252').";
  const text = decodeFile(file, found.bytes, csv.encoding, hint);

  const beginning = text.trimStart().slice(0, HEADER_CHARACTERS);
  const [firstLine = ''] = beginning.replace(/"[^"]*"/g, '""').split('\n', 1);
  const delimiter = csv.delimiter ?? delimiterIn(firstLine);
  const options = {
    ...{ delimiter, quote: csv.quote, escape: csv.escape },
    record_delimiter: csv.lineTerminator?.replace(/\r\n?/g, '\n') ?? '\n',
    ltrim: delimiter.trim() !== '' && (csv.skipInitialSpace || isSpacedOut(firstLine, delimiter)),
  };
  if (text.includes('\0')) {
    const place = placeOfIndex({ file, line: 1, text }, text.indexOf('\0'));
    fail(
      place,
      'this row holds a NUL character, which PostgreSQL cannot store',
      'Remove it, or save the file as UTF-8.',
    );
  }

  const first: CsvRow[] = [];
  eachCsvRow(file, text, { ...options, skip_records_with_empty_values: true, to: 1 }, (row) => first.push(row));
  const header = first[0] ?? fail({ file, line: 1 }, 'this seed is empty', 'Its first line names the columns.');
  // Spreadsheets add empty columns on the right.
  const width = header.fields.findLastIndex(isFilled) + 1;
  return {
    delimiter,
    header: withoutUnnamed(header, header, width),
    eachRow(take) {
      eachCsvRow(file, text, options, (row) => {
        if (row.fields.length !== header.fields.length) failRagged(row, header, width);
        if (row.line > header.line) take(width === row.fields.length ? row : withoutUnnamed(row, header, width));
      });
    },
  };
}

function withoutUnnamed(row: CsvRow, header: CsvRow, width: number): CsvRow {
  const filled = row.fields.findIndex((field, i) => i >= width && isFilled(field));
  if (filled >= 0) fail(header, `column ${filled + 1} has no name, but a value on line ${row.line}`, UNNAMED_HINT);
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
