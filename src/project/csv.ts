// csv-parse reads the same records, but takes most of a large seed's time to do it.
import { fail, type Place } from '../errors.ts';
import { countLines } from '../sql/text.ts';

export interface CsvRow extends Place {
  readonly fields: readonly string[];
}

/** All but the terminator are one character. */
export interface CsvDialect {
  readonly delimiter: string;
  readonly quote: string;
  readonly escape: string;
  readonly terminator: string;
  /** At the start of a field. */
  readonly skipsSpace: boolean;
}

export function* csvRecords(file: string, text: string, dialect: CsvDialect): Generator<CsvRow> {
  const { terminator, skipsSpace } = dialect;
  const [delimiter, quote] = [dialect.delimiter.charCodeAt(0), dialect.quote.charCodeAt(0)];
  const [escape, ending] = [dialect.escape.charCodeAt(0), terminator.charCodeAt(0)];
  let [at, line] = [0, 1];

  function refuse(where: number, message: string): never {
    const hint = `A field that holds ${dialect.quote} must be in quotes, with each inner quote doubled. For spaces after delimiters, set csv_settings (skipinitialspace = true).`;
    return fail({ file, line: where }, message, hint);
  }

  function bare(): string {
    let end = at;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === delimiter || (code === ending && text.startsWith(terminator, end))) break;
      if (code === quote) refuse(line, 'invalid opening quote');
    }
    return text.slice(at, (at = end));
  }

  function quoted(row: Place): string {
    let [value, from] = ['', at + 1];
    for (let end = from; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === escape && (code !== quote || text.charCodeAt(end + 1) === quote)) {
        value += text.slice(from, end);
        from = ++end;
      } else if (code === quote) {
        value += text.slice(from, end);
        line += countLines(value);
        at = end + 1;
        return value;
      }
    }
    return refuse(row.line, 'quote not closed');
  }

  for (; at < text.length; at += terminator.length, line++) {
    const row = { file, line, fields: [] as string[] };
    for (; ; at++) {
      while (skipsSpace && /\s/.test(text.charAt(at)) && !text.startsWith(terminator, at)) at++;
      row.fields.push(text.charCodeAt(at) === quote ? quoted(row) : bare());
      if (text.charCodeAt(at) !== delimiter) break;
    }
    if (at < text.length && !text.startsWith(terminator, at)) refuse(line, 'invalid closing quote');
    yield row;
  }
}
