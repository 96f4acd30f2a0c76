import { CsvError, parse, type Info } from 'csv-parse/sync';
import { fail } from '../errors.ts';
import { delimiterIn, UNNAMED_HINT } from '../project/seed-file.ts';
import type { Fragment } from '../sql/tokens.ts';
import { plural } from '../words.ts';
import { fieldsOf, isTrue, textOf, type Entry, type Written } from './written.ts';

const SETTINGS = [
  'sep',
  'delimiter',
  'quotechar',
  'escapechar',
  'skipinitialspace',
  'skip_blank_lines',
  'comment',
  'na_values',
  'keep_default_na',
] as const;

/** The rows below the header, each as a map. An empty field without quotes is NULL. */
export function csvRows({ file, line: firstLine, text }: Fragment, written: Written | undefined): Written[] {
  const settings = fieldsOf(written, 'csv_settings', SETTINGS);
  const setting = (key: (typeof SETTINGS)[number]) => settings[key] && textOf(settings[key], key);
  const { na_values: markers, skipinitialspace: skipsSpace } = settings;
  const nulls = (markers?.form === 'list' ? markers.items : markers ? [markers] : []).map((marker) =>
    marker.form === 'null' ? 'NULL' : textOf(marker, 'na_values'),
  );
  const heading = (text.trimStart().split('\n', 1)[0] ?? '').replace(/"[^"]*"/g, '""');
  const delimiter = setting('sep') ?? setting('delimiter') ?? delimiterIn(heading);
  let records: { record: (string | null)[]; info: Info }[];
  try {
    records = parse(text, {
      delimiter,
      quote: setting('quotechar') ?? '"',
      escape: setting('escapechar') ?? setting('quotechar') ?? '"',
      comment: setting('comment'),
      ltrim: skipsSpace ? isTrue(skipsSpace, 'skipinitialspace') : heading.includes(`${delimiter} `),
      skip_empty_lines: true,
      relax_column_count: true,
      info: true,
      cast: (field, { quoting }) => (!quoting && (field === '' || nulls.includes(field)) ? null : field),
    }) as unknown as typeof records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const hint = 'Put a field that holds a quote in quotes, and double each inner one.';
    const line = firstLine + Number(error.lines ?? 1) - 1;
    return fail({ file, line }, `invalid CSV: ${error.message.replace(/:.*/s, '').toLowerCase()}`, hint);
  }

  const [header, ...rows] = records.filter(({ record }) => record.length > 1 || !/^\s+$/.test(record[0] ?? ''));
  const top = { file, line: firstLine + (header?.info.lines ?? 1) - 1 };
  const names = (header?.record ?? []).map((name) => name?.trim() ?? '');
  const named = names.filter(Boolean);
  if (new Set(named).size < named.length) fail(top, 'this CSV names a column twice');
  return rows.map(({ record, info }) => {
    const place = { file, line: firstLine + info.lines - 1 };
    if (record.length !== names.length) {
      const hint = 'Quote values that hold the delimiter, and remove titles, notes and totals.';
      fail(place, `this row has ${plural(record.length, 'field')}, but the header has ${names.length}`, hint);
    }
    const entries = new Map<string, Entry>();
    for (const [i, field] of record.entries()) {
      const value: Written = field === null ? { ...place, form: 'null' } : { ...place, form: 'field', text: field };
      // Spreadsheets add empty columns on the right.
      if (names[i]) entries.set(names[i], { ...top, value });
      else if (field !== null)
        fail(top, `column ${i + 1} has no name, but a value on line ${place.line}`, UNNAMED_HINT);
    }
    return { ...place, form: 'map', entries };
  });
}
