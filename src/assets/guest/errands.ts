// Calls each kind of a project's code.
import { areSameColumns } from '../../model/definition.ts';
import type { Sensor } from '../../sensors/define-sensor.ts';
import { exportsOfKind } from '../brand.ts';
import { columnsOf } from '../columns.ts';
import { queryOver } from '../context-parts.ts';
import type { CodeContext, TextRow } from '../context.ts';
import type { CodeAsset } from '../define-asset.ts';
import type { CheckOutcome, CodeCheck } from '../define-check.ts';
import { PLACE_COLUMN, type Errand, type Errands, type Services } from '../protocol.ts';
import { readRows } from '../rows.ts';
import { copyLine } from '../values.ts';
import { finalError } from './resource-pool.ts';

export interface Tools {
  readonly context: CodeContext;
  readonly services: Services;
  readonly mask: (text: string) => string;
}

const CHUNK_CHARACTERS = 512 * 1024;
const METADATA_CHARACTERS = 64 * 1024;
const SAMPLE = { rows: 5, characters: 200 };

export async function runErrand(errand: Errand, exported: Record<string, unknown>, tools: Tools): Promise<unknown> {
  const { kind, code } = errand;
  const found = exportsOfKind<{ name: string }>(exported, kind).find(({ name }) => name === code.name);
  if (!found) throw finalError(`the stored file no longer exports ${code.name}; does that depend on the machine?`);
  switch (errand.kind) {
    case 'asset':
      return materialize(found as CodeAsset, errand.input, tools);
    case 'check':
      return check(found as CodeCheck, errand.input, tools);
    case 'sensor': {
      const { evaluate } = found as Sensor;
      return (await evaluate({ ...tools.context, cursor: errand.input.cursor })) ?? {};
    }
  }
}

async function* rowsAt(services: Services, opening: Promise<number>): AsyncGenerator<TextRow> {
  const cursor = await opening;
  for (let isDone = false; !isDone;) {
    const { columns, rows, isLast } = await services.fetch(cursor);
    const repeated = columns.find((name, i) => columns.indexOf(name) < i);
    if (repeated) throw finalError(`the query has two columns named ${repeated}; give each its own name with AS`);
    for (const cells of rows) yield Object.fromEntries(columns.map((name, i) => [name, cells[i] ?? null]));
    isDone = isLast;
  }
}

function queryOf(services: Services) {
  return queryOver(async function* (sql, values) {
    // The driver sends an object as JSON. One that has none must fail here, at the line that gave it.
    JSON.stringify([values].flat(2).filter((value) => typeof value === 'object'));
    yield* rowsAt(services, services.open(sql, values));
  });
}

async function materialize(
  asset: CodeAsset,
  { interval, zone, columns }: Errands['asset']['input'],
  { context, services, mask }: Tools,
): Promise<Errands['asset']['output']> {
  const spelled = (list: typeof columns) => list.map(({ name, type }) => ({ name, type: type.replace(/\s/g, '') }));
  if (!areSameColumns(spelled(columnsOf(asset.row)), spelled(columns)))
    throw finalError('the row has other fields here than when it was planned; do they depend on the machine?');

  let collected = {};
  const metadata = (values: object) => {
    const plain = (_: string, value: unknown) =>
      typeof value === 'bigint' ? String(value) : typeof value === 'string' ? mask(value) : value;
    const text = JSON.stringify({ ...collected, ...values }, plain);
    if (text.length > METADATA_CHARACTERS) throw finalError(`metadata is limited to ${METADATA_CHARACTERS} characters`);
    collected = JSON.parse(text) as object;
  };
  let [chunk, count] = ['', 0];
  let sent: Promise<void> | undefined;
  // One chunk is on its way while the next is made.
  const flush = async () => {
    await sent;
    sent = services.rows(chunk, count);
    [chunk, count] = ['', 0];
  };
  const sink = (_: unknown, cells: (string | null)[]) => {
    chunk += copyLine(cells);
    count++;
    return chunk.length >= CHUNK_CHARACTERS ? flush() : undefined;
  };
  await readRows(asset, { ...context, interval, metadata, query: queryOf(services) }, sink, zone);
  if (count > 0) await flush();
  await sent;
  return { metadata: collected };
}

async function check(
  { row: isGood, run }: CodeCheck,
  { interval }: Errands['check']['input'],
  { context: common, services, mask }: Tools,
): Promise<Errands['check']['output']> {
  const context = { ...common, interval, query: queryOf(services) };
  const print = (value: unknown) => {
    if (value === undefined || value === null) return null;
    const text = typeof value === 'object' ? JSON.stringify(value) : (value as string | number).toString();
    return Array.from(mask(text)).slice(0, SAMPLE.characters).join('');
  };
  const places: string[] = [];
  async function* judged() {
    for await (const { [PLACE_COLUMN]: place, ...row } of rowsAt(services, services.openBatch())) {
      const verdict: unknown = await isGood?.(row, context);
      if (typeof verdict !== 'boolean') throw finalError('row must give true or false');
      if (verdict) continue;
      if (place) places.push(place);
      yield row;
    }
  }

  const found: unknown = run ? await run(context) : judged();
  if (typeof found === 'object' && found !== null && (Symbol.iterator in found || Symbol.asyncIterator in found)) {
    const first: Record<string, unknown>[] = [];
    let count = 0;
    for await (const row of found as AsyncIterable<unknown>)
      if (count++ < SAMPLE.rows) first.push(typeof row === 'object' && row !== null ? { ...row } : { value: row });
    const columns = [...new Set(first.flatMap(Object.keys))];
    return { count, places, sample: { columns, rows: first.map((row) => columns.map((name) => print(row[name]))) } };
  }
  const { passed, expected, actual } = (found ?? {}) as Partial<CheckOutcome>;
  if (typeof passed !== 'boolean') throw finalError('run must give the bad rows, or { passed }');
  return { count: passed ? 0 : 1, places, outcome: { passed, expected: print(expected), actual: print(actual) } };
}
