// The SQL by which both sides give values that can be compared.
import { required, TidemarkError } from '../errors.ts';
import { rowHash, type Hashed } from '../foreign/checksum.ts';
import { commonFamily, isInstant, type Typed } from '../foreign/dialect.ts';
import { SAMPLE_SCALE, type Reconciliation } from '../model/reconciliation.ts';
import type { Template } from '../sql/template.ts';
import { join, literal, sql, type Sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import { UTC } from '../time/zone.ts';
import type { Side } from './side.ts';
import { timelineOf } from './timeline.ts';

/** The model's, then the source's. */
export type Both<T> = readonly [ours: T, theirs: T];
export type Which = 0 | 1;

export const both = <T>(make: (which: Which) => T): Both<T> => [make(0), make(1)];

/** Two databases work at once. Neither is left with a query in flight when the other fails. */
async function onBoth<T>(work: (which: Which) => Promise<T>): Promise<Both<T>> {
  const started = both(work);
  await Promise.allSettled(started);
  return [await started[0], await started[1]];
}

export class Pair {
  constructor(
    readonly test: Reconciliation,
    readonly sides: Both<Side>,
  ) {}

  /** Both are read by one transaction, in which the first error is the only one worth showing. */
  get isLocal(): boolean {
    return this.sides[0].reader === this.sides[1].reader;
  }

  async each<T>(work: (side: Side, which: Which) => Promise<T>): Promise<Both<T>> {
    const [ours, theirs] = this.sides;
    return this.isLocal
      ? [await work(ours, 0), await work(theirs, 1)]
      : onBoth((which) => work(this.sides[which], which));
  }

  /** The FROM and WHERE of each side, and each row's interval. Without intervals, all rows count as the first. */
  select(intervals: readonly Span[] | undefined): Promise<Both<Selection>> {
    return this.each((side, which) => selectionOf(side, this.test, which, intervals));
  }

  async values(templates: readonly Template[]): Promise<Both<Hashed[]>> {
    return this.align(await this.each((side) => side.values(templates)), templates);
  }

  async measures(): Promise<Both<Hashed[]>> {
    const totals = both((which) => this.test.measures.map(({ actual, expected }) => (which ? expected : actual)));
    const templates = totals[0].map(({ value }) => value);
    return this.align(await this.each((side, which) => side.totals(totals[which])), templates);
  }

  /** Within one server, a hash that is several times faster than the portable one. It is of text, so a sign counts. */
  hash(which: Which, values: readonly Hashed[]): Sql {
    const { dialect } = this.sides[which].reader;
    if (!this.isLocal) return rowHash(dialect, values);
    const texts = values.map(({ as, ...value }) => dialect.canonical(value, as));
    const chained = texts.reduce(
      (seed, text) => sql`hashtextextended(coalesce('=' || ${text}, '') COLLATE "C", ${seed})`,
      sql`0`,
    );
    return sql`(${chained} & 1152921504606846975)`;
  }

  /** Picks the same keys on both sides. An integer is scattered by arithmetic, which costs far less than its hash. */
  isSampled(which: Which, keys: Both<Hashed[]>, sample: number): Sql {
    const isInteger = keys.every(([key, another]) => !another && /int(eger)?$/.test(key?.base ?? ''));
    const scattered = isInteger
      ? sql`abs(coalesce(${required(keys[which][0], 'key').sql}, 0) % 10007) * 6181 % 10007`
      : this.hash(which, keys[which]);
    return sql`${scattered} % ${SAMPLE_SCALE} < ${sample}`;
  }

  private align(typed: Both<Typed[]>, templates: readonly Template[]): Both<Hashed[]> {
    return both((which) =>
      typed[which].map((value, i) => {
        const opposite = which ? 0 : 1;
        const other = required(typed[opposite][i], 'type');
        const as = commonFamily(value.family, other.family);
        if (!as) {
          const { file, line, text } = required(templates[i], 'expression');
          throw new TidemarkError(
            `${file}:${line}: ${text} is of type ${value.base} in the model and ${other.base} in its source. Cast one of them, in the model or in query.`,
          );
        }
        if (!isInstant(value) || this.sides[which].reader.dialect.name !== 'postgres') return { ...value, as };
        // The session has the model's zone.
        const zone = isInstant(other) ? UTC : this.sides[opposite].clock.zone;
        return { ...value, sql: sql`(${value.sql} AT TIME ZONE ${literal(zone)})`, as };
      }),
    );
  }
}

export interface Selection {
  readonly rows: Sql;
  readonly position?: Sql;
}

export async function selectionOf(
  side: Side,
  test: Reconciliation,
  which: Which,
  intervals: readonly Span[] | undefined,
): Promise<Selection> {
  const time = which ? test.sourceTime : test.time;
  const timeline = time && intervals && (await timelineOf(side, time, intervals));
  const conditions = [side.expression(test.where), ...(timeline ? [timeline.filter] : [])];
  return {
    rows: sql`${side.from} WHERE ${join(conditions, ' AND ')}`,
    position: intervals && intervals.length > 1 ? timeline?.position : undefined,
  };
}
