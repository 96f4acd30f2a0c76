import { CsvError, parse, type Options } from 'csv-parse/sync';
import { fail, type Place } from '../errors.ts';
import { countLines } from '../sql/text.ts';

export interface CsvRow extends Place {
  readonly fields: readonly string[];
}

/** Passes on each row that holds anything, with the line on which it begins. */
export function eachCsvRow(file: string, text: string, options: Options, take: (row: CsvRow) => void): void {
  let next = 1;
  const onRecord = (fields: string[], { lines: last }: { readonly lines: number }) => {
    next = last + 1;
    const line = fields.reduce((first, field) => first - countLines(field), last);
    if (fields.some(isFilled)) take({ file, line, fields });
    // The parser would keep what it is given back.
    return null;
  };
  try {
    parse(text, { ...options, relax_column_count: true, on_record: onRecord });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const hint =
      'A field that holds a quote must be in quotes, with each inner one doubled. For spaces after delimiters, set csv_settings (skipinitialspace = true).';
    const place = { file, line: error.code === 'CSV_QUOTE_NOT_CLOSED' ? next : Number(error.lines) };
    fail(place, error.message.replace(/:.*/s, '').toLowerCase(), hint);
  }
}

export const isFilled = (field: string) => field.trim() !== '';
