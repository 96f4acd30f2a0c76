import { messageOf } from '../errors.ts';
import { parseInstant } from '../time/instant.ts';
import { UTC } from '../time/zone.ts';
import { columnsOf } from './columns.ts';
import type { CodeAsset, AssetContext } from './define-asset.ts';
import { printerOf } from './values.ts';

/** A row that cannot be written. `where` has no data in it. */
export class BadRow extends Error {
  override name = 'BadRow';
  readonly where: string;

  constructor(
    number: number,
    field: string | undefined,
    readonly reason: string,
  ) {
    const where = `row ${number}${field === undefined ? '' : `, field ${field}`}`;
    super(`${where}: ${reason}`);
    this.where = where;
  }
}

/** Takes a row as its schema gives it, and as text in the order of the columns. */
export type RowSink = (row: Record<string, unknown>, cells: (string | null)[]) => Promise<void> | undefined;

/** Calls an asset, and validates its rows one at a time. */
export async function readRows(asset: CodeAsset, context: AssetContext, sink: RowSink, zone = UTC): Promise<void> {
  const { row: schema, materialize } = asset;
  const columns = columnsOf(schema).map(({ name, type }) => ({ name, print: printerOf(type) }));
  const timeColumn = asset.partitions?.timeColumn;
  const timeIndex = columns.findIndex(({ name }) => name === timeColumn);
  const isInside = intervalTest(context, zone);
  const rows: unknown = await materialize(context);
  if (typeof rows !== 'object' || rows === null || !(Symbol.asyncIterator in rows || Symbol.iterator in rows))
    throw Object.assign(new TypeError('materialize must yield its rows, or return a list of them'), {
      nonRetryable: true,
    });

  let number = 0;
  for await (const given of rows as AsyncIterable<unknown>) {
    number++;
    const { data: row, error } = schema.safeParse(given);
    if (!row) {
      const { path: [field, ...inner] = [], message = '' } = error.issues[0] ?? {};
      // Deeper keys may be data.
      const within = inner.length > 0 ? `at ${inner.map(String).join('.')}, ` : '';
      throw new BadRow(number, field?.toString(), within + message.replace(/^Invalid input: /, ''));
    }
    const cells = columns.map(({ name, print }) => {
      const value = row[name];
      try {
        return value === null || value === undefined ? null : print(value);
      } catch (fault) {
        throw new BadRow(number, name, messageOf(fault));
      }
    });
    if (timeIndex >= 0 && !isInside(cells[timeIndex] ?? '')) {
      const { start, end } = context.interval;
      const time = cells[timeIndex] ?? 'null';
      throw new BadRow(number, timeColumn, `${time} is not in the interval from ${start} to ${end} (end excluded)`);
    }
    const pending = sink(row, cells);
    if (pending) await pending;
  }
}

function intervalTest({ interval }: AssetContext, zone: string): (time: string) => boolean {
  const [start, end] = [Date.parse(interval.start), Date.parse(interval.end)];
  let lastInside: string | undefined;
  return (text) => {
    if (text === lastInside) return true;
    // The common form is read several times as fast by the engine.
    const time = /^[\d-]{10}T.*Z$/.test(text) ? Date.parse(text) : (parseInstant(text, 0, zone)?.time ?? NaN);
    if (time >= start && time < end) lastInside = text;
    return text === lastInside;
  };
}
