import type { z } from 'zod';
import type { Unit } from '../time/unit.ts';
import { branded } from './brand.ts';
import type { CodeContext, Query, TimeSpan } from './context.ts';

export interface PartitionOptions {
  /** The date or timestamp column that puts a row in its interval. An asset with a `key` has none. */
  readonly timeColumn?: string;
  /** Default: `model_defaults.start`. */
  readonly start?: string;
  /** A bare date includes that day. */
  readonly end?: string;
  /** Of the intervals, such as `Europe/Berlin`. Default: `model_defaults.time_zone`, else UTC. */
  readonly timeZone?: string;
  /** How many intervals one call of `materialize` covers. Default: 1. */
  readonly batchSize?: number;
  /** How many done intervals are loaded again before each new one. */
  readonly lookback?: number;
}

/** From `hourly`, `daily`, `weekly` or `monthly`. */
export interface Partitions extends PartitionOptions {
  readonly unit: Unit;
}

const partitioned =
  (unit: Unit) =>
  (options: PartitionOptions = {}): Partitions => ({ ...options, unit });

/** One interval for each hour. */
export const hourly = partitioned('hour');
/** One interval for each day. */
export const daily = partitioned('day');
/** One interval for each week, from Monday. */
export const weekly = partitioned('week');
/** One interval for each month. */
export const monthly = partitioned('month');

/** What `materialize` is called with. */
export interface AssetContext extends CodeContext {
  /** The time to load. Without partitions or a key, from the asset's start to the execution time. */
  readonly interval: TimeSpan;
  /** Reads the environment's own versions of the `deps`, all in one snapshot. */
  readonly query: Query;
  /** Adds JSON values to the record of this materialisation. */
  readonly metadata: (values: Readonly<Record<string, unknown>>) => void;
}

type Rows<Row> = AsyncIterable<Row> | Iterable<Row>;

export interface CodeAsset<Row extends z.ZodObject = z.ZodObject> {
  /** `schema.table`, as SQL models name it. */
  readonly name: string;
  /** Gives the table's columns, and validates each row. */
  readonly row: Row;
  /** Gives the rows. It may run more than once for an interval. Only one run's rows are ever written. */
  readonly materialize: (context: AssetContext) => Rows<z.input<Row>> | Promise<Rows<z.input<Row>>>;
  /** The models, assets and source tables that it comes after, and that `query` may read. */
  readonly deps?: readonly string[];
  /** Without these or a `key`, the table is replaced whole. */
  readonly partitions?: Partitions;
  /** Rows are merged into the table by these columns. */
  readonly key?: string | readonly string[];
  /** Default: once for each partition, else `model_defaults.cron`, else daily. */
  readonly cron?: string;
  /** As in a model's header: `['not_null(columns := (rate))']`. */
  readonly audits?: readonly string[];
  /** After an error or a timeout. The delay doubles each time. Default: 3 attempts, from `1 second` to `1 minute`. */
  readonly retry?: { readonly attempts?: number; readonly delay?: string; readonly maxDelay?: string };
  /** For one call of `materialize`. Default: `1 hour`. */
  readonly timeout?: string;
  /** How many calls may run at once on all workers: of this asset, or of all that name the pool. */
  readonly concurrency?: number | { readonly pool: string; readonly limit: number };
  /** A change of its code keeps its history, and applies from a boundary on. */
  readonly forwardOnly?: boolean;
  /** For a source that no longer has old data. */
  readonly disableRestatement?: boolean;
  /** The columns that identify a row, for `table_diff`. Default: the `key`. */
  readonly grain?: string | readonly string[];
  /** Changing it rebuilds the table. */
  readonly stamp?: string;
  readonly description?: string;
  readonly group?: string;
  readonly owners?: readonly string[];
  readonly tags?: readonly string[];
}

/**
 * Defines a table whose rows come from TypeScript. Export the result from a file under `models/`.
 *
 * @example
 * export default defineAsset({
 *   name: 'finance.rates',
 *   partitions: daily({ timeColumn: 'day', start: '2026-01-01' }),
 *   row: z.object({ day: z.iso.date(), rate: column('numeric') }),
 *   async *materialize({ interval }) {
 *     yield { day: interval.start.slice(0, 10), rate: '1.0842' };
 *   },
 * });
 */
export function defineAsset<Row extends z.ZodObject>(asset: CodeAsset<Row>): CodeAsset<Row> {
  return branded('asset', asset);
}
