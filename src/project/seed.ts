import { createHash } from 'node:crypto';
import { fail } from '../errors.ts';
import { placeOfKey, type Column, type Definition } from '../model/definition.ts';
import type { SeedKind } from '../model/kind.ts';
import type { SeedValues } from '../model/model.ts';
import { fitsIdentifier, foldIdentifier } from '../sql/names.ts';
import type { CsvRow } from './csv.ts';
import { openCsv, UNNAMED_HINT, type SeedFile } from './seed-file.ts';
import { guardFor, TypeGuess, type Guard } from './seed-values.ts';

/** Rows in the text format of COPY, with the line on which each began. */
interface Chunk {
  readonly data: string;
  readonly lines: readonly number[];
}

/** A seed's CSV as columns and rows. Values stay text all the way to PostgreSQL, so none is rounded or reformatted. */
export interface Seed {
  readonly columns: readonly Column[];
  readonly chunks: readonly Chunk[];
  /** The hash under which the rows are stored. */
  readonly id: string;
  readonly values: SeedValues;
}

const CHUNK_CHARACTERS = 1 << 18;
const SPECIAL = /[\\\t\n]/;

/** For as long as the definitions live, so that planning and applying parse a file once between them. */
const parsed = new WeakMap<SeedKind, Seed>();

/** Types are spelled as PostgreSQL spells them. Without columns, each gets the narrowest that holds it exactly. */
export function readSeed(root: string, definition: Definition, kind: SeedKind, columns?: readonly Column[]): Seed {
  const seed = parsed.get(kind) ?? parse(root, definition, kind, columns);
  parsed.set(kind, seed);
  return seed;
}

function parse(root: string, definition: Definition, kind: SeedKind, declared?: readonly Column[]): Seed {
  const { delimiter, header, eachRow } = openCsv(root, kind);
  const positions = columnPositions(header, definition);
  const encoderOf = (name: string, guard: Guard) => {
    const rules = kind.csv.nullValues.filter(({ column }) => (column ?? name) === name);
    return new ColumnEncoder(positions.get(name) ?? 0, new Set(rules.map(({ value }) => value)), guard);
  };
  if (declared) {
    const encoders = declared.map((column) => encoderOf(column.name, guardFor(column)));
    return { columns: declared, ...encode(eachRow, encoders) };
  }

  const guesses = Array.from(positions.keys(), (name) => new TypeGuess(name, delimiter));
  const encoders = guesses.map((guess) => encoderOf(guess.name, (field, place) => guess.see(field, place)));
  const asText = encode(eachRow, encoders);
  const columns = guesses.map((guess) => guess.column());
  const needsTrimming = guesses.some((guess, i) => guess.isPadded && columns[i]?.type !== 'text');
  return needsTrimming ? parse(root, definition, kind, columns) : { columns, ...asText };
}

/** Hashes its column by itself, so that an edit of one spares the readers of the others. */
class ColumnEncoder {
  readonly hash = createHash('sha256');
  #pending: string[] = [];

  constructor(
    private readonly position: number,
    private readonly nulls: ReadonlySet<string>,
    private readonly guard: Guard,
  ) {}

  encode(row: CsvRow): string {
    const field = row.fields[this.position] ?? '';
    const isNull = field === '' || (this.nulls.size > 0 && this.nulls.has(field));
    const value = isNull ? undefined : this.guard(field, row);
    const encoded = value === undefined ? '\\N' : SPECIAL.test(value) ? escaped(value) : value;
    this.#pending.push(encoded);
    return encoded;
  }

  flush(): void {
    this.hash.update(this.#pending.join('\n')).update('\n');
    this.#pending = [];
  }
}

const escaped = (value: string) => value.replaceAll('\\', '\\\\').replaceAll('\t', '\\t').replaceAll('\n', '\\n');

function encode(eachRow: SeedFile['eachRow'], encoders: readonly ColumnEncoder[]): Omit<Seed, 'columns'> {
  const [chunks, hash] = [[] as Chunk[], createHash('sha256')];
  let chunk = { data: '', lines: [] as number[] };
  const flush = () => {
    for (const encoder of encoders) encoder.flush();
    hash.update(chunk.data);
    chunks.push(chunk);
    chunk = { data: '', lines: [] };
  };
  eachRow((row) => {
    chunk.data += `${encoders.map((encoder) => encoder.encode(row)).join('\t')}\n`;
    chunk.lines.push(row.line);
    if (chunk.data.length >= CHUNK_CHARACTERS) flush();
  });
  if (chunk.lines.length > 0) flush();

  const rowCount = chunks.reduce((count, { lines }) => count + lines.length, 0);
  const columns = encoders.map((encoder) => encoder.hash.digest('hex').slice(0, 32));
  return { chunks, id: hash.digest('hex').slice(0, 32), values: { rowCount, columns } };
}

/** By name, in the file's order. */
function columnPositions(header: CsvRow, definition: Definition): Map<string, number> {
  const declared = definition.declaredColumns?.map(({ name }) => name) ?? [];
  const positions = new Map<string, number>();
  header.fields.forEach((field, i) => {
    const name = declared.includes(field.trim()) ? field.trim() : foldIdentifier(field.trim().replace(/^"/, ''));
    if (name === '') fail(header, `column ${i + 1} has no name`, UNNAMED_HINT);
    if (positions.has(name)) fail(header, `two columns are named ${name}`, 'Rename one of them.');
    if (!fitsIdentifier(name)) fail(header, `the column name ${name} is too long for PostgreSQL`, 'Shorten it.');
    positions.set(name, i);
  });
  const absent = declared.find((name) => !positions.has(name));
  if (absent !== undefined) {
    fail(
      placeOfKey(definition, 'columns'),
      `${header.file} has no column ${absent}`,
      `Its header, on line ${header.line}, has ${[...positions.keys()].join(', ')}. Remove any title above the header.`,
    );
  }
  return positions;
}
