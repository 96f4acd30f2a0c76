import { createHash, type Hash } from 'node:crypto';
import { fail } from '../errors.ts';
import { placeOfKey, type Column, type Definition } from '../model/definition.ts';
import type { SeedKind } from '../model/kind.ts';
import type { SeedValues } from '../model/model.ts';
import { fitsIdentifier, foldIdentifier } from '../sql/names.ts';
import { delimiterOf, readCsv, type CsvRow } from './seed-file.ts';
import { guardFor, TypeGuess } from './seed-values.ts';

/** Rows in the text format of COPY, with the line on which each began. */
export interface SeedChunk {
  readonly data: string;
  readonly lines: readonly number[];
}

const CHUNK_CHARACTERS = 1 << 20;
const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n' };

/** A seed's CSV as columns and rows. Values stay text all the way to PostgreSQL, so none is rounded or reformatted. */
export class Seed {
  private constructor(
    private readonly root: string,
    private readonly kind: SeedKind,
    private readonly delimiter: string,
    /** The file's columns, in its order. */
    private readonly names: readonly string[],
  ) {}

  static async open(root: string, definition: Definition, kind: SeedKind): Promise<Seed> {
    const delimiter = await delimiterOf(root, kind);
    for await (const [header] of readCsv(root, kind, delimiter)) {
      if (header) return new Seed(root, kind, delimiter, columnNames(header, definition));
    }
    return fail({ file: kind.path, line: 1 }, 'this seed is empty', 'Its first line names the columns.');
  }

  /** For each column, the narrowest type that holds every value exactly. */
  async inferColumns(): Promise<Column[]> {
    const guesses = this.names.map((name) => new TypeGuess(name, this.delimiter));
    const isNull = this.names.map((name) => this.nullTest(name));
    for await (const rows of this.rows()) {
      for (const row of rows) row.fields.forEach((field, i) => isNull[i]?.(field) || guesses[i]?.see(field, row));
    }
    return guesses.map((guess) => guess.column());
  }

  /** The rows for a table with these columns, whose types are spelled as PostgreSQL spells them. */
  async *chunks(columns: readonly Column[]): AsyncGenerator<SeedChunk> {
    const encoders = columns.map((column) => {
      const [position, isNull, guard] = [this.names.indexOf(column.name), this.nullTest(column.name), guardFor(column)];
      return (row: CsvRow) => {
        const field = row.fields[position] ?? '';
        const value = isNull(field) ? undefined : guard(field, row);
        return value === undefined ? '\\N' : value.replace(/[\\\t\n]/g, (character) => ESCAPES[character] ?? character);
      };
    });
    let chunk = { data: '', lines: [] as number[] };
    for await (const rows of this.rows()) {
      for (const row of rows) {
        chunk.data += `${encoders.map((encode) => encode(row)).join('\t')}\n`;
        chunk.lines.push(row.line);
      }
      if (chunk.data.length < CHUNK_CHARACTERS) continue;
      yield chunk;
      chunk = { data: '', lines: [] };
    }
    if (chunk.lines.length > 0) yield chunk;
  }

  private async *rows(): AsyncGenerator<CsvRow[]> {
    let headersLeft = 1;
    for await (const rows of readCsv(this.root, this.kind, this.delimiter)) {
      yield rows.slice(headersLeft);
      if (rows.length > 0) headersLeft = 0;
    }
  }

  private nullTest(name: string): (field: string) => boolean {
    const rules = this.kind.csv.nullValues.filter(({ column }) => (column ?? name) === name);
    const markers = new Set(['', ...rules.map(({ value }) => value)]);
    return (field) => markers.has(field);
  }
}

/** Hands each chunk on, and gives the hash under which the rows are stored. */
export async function hashChunks(
  chunks: AsyncIterable<SeedChunk>,
  use: (chunk: SeedChunk) => Promise<void>,
): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    hash.update(chunk.data);
    await use(chunk);
  }
  return hash.digest('hex').slice(0, 32);
}

/** Hashes each column by itself, so that an edit of one spares the readers of the others. */
export class ColumnHasher {
  readonly #hashes: Hash[];
  #rowCount = 0;

  constructor(columnCount: number) {
    this.#hashes = Array.from({ length: columnCount }, () => createHash('sha256'));
  }

  add({ data, lines }: SeedChunk): void {
    const values = data.split(/[\t\n]/);
    const width = this.#hashes.length;
    this.#hashes.forEach((hash, column) =>
      hash.update(`${lines.map((_, row) => values[row * width + column]).join('\n')}\n`),
    );
    this.#rowCount += lines.length;
  }

  finish(): SeedValues {
    return { rowCount: this.#rowCount, columns: this.#hashes.map((hash) => hash.digest('hex').slice(0, 32)) };
  }
}

function columnNames(header: CsvRow, definition: Definition): string[] {
  const declared = definition.declaredColumns?.map(({ name }) => name) ?? [];
  const names = header.fields
    .map((field) => field.trim())
    .map((name) => (declared.includes(name) ? name : foldIdentifier(name.replace(/^"/, ''))));
  names.forEach((name, i) => {
    if (name === '') {
      fail(
        header,
        `column ${i + 1} has no name`,
        'If this line is a title above the header, remove it. Otherwise name or remove the column.',
      );
    }
    if (names.indexOf(name) < i) fail(header, `two columns are named ${name}`, 'Rename one of them.');
    if (name.includes('\0')) fail(header, 'this file is not UTF-8 text', 'Save it as UTF-8.');
    if (!fitsIdentifier(name)) fail(header, `the column name ${name} is too long for PostgreSQL`, 'Shorten it.');
  });
  const absent = declared.find((name) => !names.includes(name));
  if (absent !== undefined) {
    fail(
      placeOfKey(definition, 'columns'),
      `${header.file} has no column ${absent}`,
      `Its header, on line ${header.line}, has ${names.join(', ')}. Remove any title above the header.`,
    );
  }
  return names;
}
