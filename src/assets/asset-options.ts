import { z } from 'zod';
import { fail, messageOf } from '../errors.ts';
import { keyed } from '../project/validate.ts';
import { fitsIdentifier } from '../sql/names.ts';
import { HOUR, MINUTE, UNITS } from '../time/unit.ts';
import { columnsOf } from './columns.ts';
import { fields, placeOfOption, type Found } from './discover.ts';

const count = z.int().positive();
const names = z.union([z.string().transform((name) => [name]), z.array(z.string()).min(1)], 'expected columns');

export const AssetOptions = keyed({
  name: z.string(),
  row: z.custom<z.ZodObject>((value) => value instanceof z.core.$ZodObject, 'expected z.object({ … })'),
  materialize: fields.code,
  deps: z.array(fields.relation).default([]),
  partitions: keyed({
    unit: z.enum(UNITS),
    timeColumn: z.string().optional(),
    start: z.string().optional(),
    end: z.string().optional(),
    timeZone: z.string().optional(),
    batchSize: count.default(1),
    lookback: z.int().nonnegative().optional(),
  }).optional(),
  key: names.optional(),
  cron: z.string().optional(),
  audits: z.array(z.string()).default([]),
  retry: keyed({
    attempts: count.default(3),
    delay: fields.duration.default(1000),
    maxDelay: fields.duration.default(MINUTE),
  }).prefault({}),
  timeout: fields.duration.default(HOUR),
  concurrency: z
    .union([count, keyed({ pool: z.string(), limit: count })], 'expected a number, or { pool, limit }')
    .optional(),
  forwardOnly: z.boolean().optional(),
  disableRestatement: z.boolean().optional(),
  grain: names.optional(),
  stamp: z.string().optional(),
  description: z.string().optional(),
  group: z.string().optional(),
  owners: z.array(z.string()).default([]),
  tags: z.array(z.string()).default([]),
});
export type AssetOptions = z.output<typeof AssetOptions>;

/** Refuses options that name a field which the row lacks. */
export function checkedColumns(found: Found, { row, key = [], grain = [], partitions }: AssetOptions) {
  const place = placeOfOption(found, 'row');
  let columns;
  try {
    columns = columnsOf(row);
  } catch (error) {
    fail(place, messageOf(error));
  }
  if (columns.length === 0) fail(place, 'the row has no fields');
  const long = columns.find(({ name }) => !fitsIdentifier(name));
  if (long) fail(place, `PostgreSQL would cut the name of field ${long.name}`, 'Shorten it.');
  const known = columns.map(({ name }) => name);
  for (const [option, used] of Object.entries({ key, grain, partitions: [partitions?.timeColumn ?? []].flat() })) {
    const missing = used.find((name) => !known.includes(name));
    if (missing !== undefined)
      fail(placeOfOption(found, option), `the row has no field ${missing}`, `Its fields are ${known.join(', ')}.`);
  }
  const time = columns.find(({ name }) => name === partitions?.timeColumn);
  if (time && !/^(date$|timestamp)/i.test(time.type))
    fail(place, `the time column ${time.name} is of type ${time.type}`, 'Make it z.iso.date() or z.iso.datetime().');
  return columns;
}
