import { CsvError, parse, type Info } from 'csv-parse/sync';
import { fail } from '../errors.ts';
import type { Fragment } from '../sql/tokens.ts';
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
  const delimiter = setting('sep') ?? setting('delimiter') ?? ',';
  const heading = text.trimStart().split('\n', 1)[0] ?? '';
  let records: { record: (string | null)[]; info: Info }[];
  try {
    records = parse(text, {
      delimiter,
      quote: setting('quotechar') ?? '"',
      escape: setting('escapechar') ?? setting('quotechar') ?? '"',
      comment: setting('comment'),
      ltrim: skipsSpace ? isTrue(skipsSpace, 'skipinitialspace') : heading.includes(`${delimiter} `),
      skip_empty_lines: true,
      info: true,
      cast: (field, { quoting }) => (!quoting && (field === '' || nulls.includes(field)) ? null : field),
    }) as unknown as typeof records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const hint = 'Give each row as many fields as the header, and quote those that hold the delimiter or a quote.';
    const line = firstLine + Number(error.lines ?? 1) - 1;
    return fail({ file, line }, `invalid CSV: ${error.message.replace(/:.*/s, '').toLowerCase()}`, hint);
  }

  const [header, ...rows] = records;
  const top = { file, line: firstLine + (header?.info.lines ?? 1) - 1 };
  const names = (header?.record ?? []).map((name) => name?.trim() ?? fail(top, 'a column of this CSV has no name'));
  if (new Set(names).size < names.length) fail(top, 'this CSV names a column twice');
  const [other] = names.length === 1 ? (/[;\t|]/.exec(heading) ?? []) : [];
  if (other) fail(top, 'this CSV has another delimiter', `Add csv_settings: {sep: ${JSON.stringify(other)}}.`);
  return rows.map(({ record, info }) => {
    const place = { file, line: firstLine + info.lines - 1 };
    const entries = record.map((field, i): [string, Entry] => [
      names[i] ?? '',
      { ...top, value: field === null ? { ...place, form: 'null' } : { ...place, form: 'field', text: field } },
    ]);
    return { ...place, form: 'map', entries: new Map(entries) };
  });
}
