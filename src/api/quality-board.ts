import { TidemarkError } from '../errors.ts';
import { isPartitioned } from '../model/model.ts';
import { lateness } from '../plan/lateness.ts';
import type { CheckResult, CheckStatus } from '../quality/result.ts';
import { canonicalName } from '../sql/names.ts';
import { listLetters, type QuarantinedRow } from '../state/dead-letters.ts';
import { relationsOf } from '../state/ledgers.ts';
import * as days from '../state/quality-days.ts';
import type { WarehouseState } from '../state/schema.ts';
import { parseInstant, toIso } from '../time/instant.ts';
import { merge } from '../time/span.ts';
import { DAY, fromWall, UTC } from '../time/zone.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { readServed } from './deployed.ts';
import { readConditions } from './health.ts';
import { outlookOf, readable } from './outlook.ts';
import type { Session } from './session.ts';

export interface QualityOptions {
  /** How many days, up to 366. Default: 30. */
  readonly days?: number;
  /** The last of them. Default: today. */
  readonly end?: string | Date;
  /** Only this model or standalone audit. */
  readonly feed?: string;
}

/** `mended`: it passes, and had a break before. Null: nothing was checked. */
export type DayStatus = CheckStatus | 'mended' | null;

export interface QualityDay {
  readonly day: string;
  /** The results of checks that cover the day, and how many of them did not pass, mended or not. */
  readonly checks: number;
  readonly breaks: number;
  /** The largest of a reconciliation or a break, as a share of what was expected. */
  readonly variance: number | null;
  /** The day's rows that are in quarantine now. */
  readonly quarantined: number;
  /** How far the most belated table was behind its schedule as the day ended in UTC. Null before its first batch. */
  readonly secondsBehind: number | null;
}

export interface QualityBoard {
  readonly days: readonly QualityDay[];
  /** Those with evidence, the worst first. Each has a status for every day. */
  readonly feeds: readonly { readonly name: string; readonly statuses: readonly DayStatus[] }[];
}

export interface FeedDay {
  /** False for a standalone audit, and for a model that is no longer deployed. */
  readonly isModel: boolean;
  /** The zone of the day. */
  readonly timeZone: string;
  /** At most 500, the breaks first. */
  readonly evidence: readonly days.DayEvidence[];
  /** The breaks among them, with sample rows, for as long as their jobs are on record. */
  readonly findings: readonly CheckResult[];
  readonly quarantined: { readonly count: number; readonly rows: readonly QuarantinedRow[] };
}

const MOST_DAYS = 366;
const MOST_EVIDENCE = 500;
const MOST_ROWS = 100;
const WORST_FIRST: readonly DayStatus[] = ['failed', 'warned', 'quarantined', 'mended', 'passed'];

const dateOf = (time: number) => toIso(time).slice(0, 10);

async function scopeOf(
  session: Session,
  tx: Transaction,
  state: WarehouseState,
  environment: string,
  options: QualityOptions,
) {
  const { days: length = 30, feed } = options;
  if (!Number.isInteger(length) || length < 1 || length > MOST_DAYS)
    throw new TidemarkError(`days must be a whole number from 1 to ${MOST_DAYS}.`);
  const end = parseInstant(readable(options.end, 'day') ?? 'now', state.now)?.time ?? state.now;
  const dates = Array.from({ length }, (_, i) => dateOf(end - (length - 1 - i) * DAY));
  const { graph } = await readServed(session, tx, state, environment);
  const conditions = await readConditions(tx, graph, outlookOf(environment, {}, state.now));
  const feeds = graph.models.map((model): days.Feed => {
    const { missing = [], stale = [], failed = [] } = conditions.get(model.name)?.states ?? {};
    const gaps = merge([...missing, ...stale, ...failed]).map(({ start, end }) => `[${toIso(start)},${toIso(end)})`);
    return {
      model: model.name,
      zone: model.definition.schedule.zone,
      gaps: isPartitioned(model) ? `{${gaps.join()}}` : null,
    };
  });
  const scope: days.QualityScope = {
    ...{ environment, feeds, relations: relationsOf(graph.nodes) },
    ...{ first: dates[0] ?? '', last: dateOf(end), model: feed && (canonicalName(feed) ?? feed) },
  };
  return { graph, dates, scope };
}

export function readQualityBoard(
  session: Session,
  environment: string,
  options: QualityOptions,
): Promise<QualityBoard> {
  return session.read(async (tx, state) => {
    const { graph, dates, scope } = await scopeOf(session, tx, state, environment, options);
    const totals = dates.map((day) => ({ day, checks: 0, breaks: 0, variance: null as number | null, quarantined: 0 }));
    const positions = new Map(dates.map((day, i) => [day, i]));
    const feeds = new Map<string, DayStatus[]>();
    for (const { model, day, status, checks, breaks, variance } of await days.readQualityDays(tx, scope)) {
      const i = positions.get(day) ?? -1;
      const [total, statuses = dates.map(() => null)] = [totals[i], feeds.get(model)];
      if (!total) continue;
      feeds.set(model, statuses.with(i, breaks > 0 && (status ?? 'passed') === 'passed' ? 'mended' : status));
      total.checks += checks;
      total.breaks += breaks;
      if (variance !== null) total.variance = Math.max(total.variance ?? 0, variance);
    }
    for (const { day, count } of await days.readQuarantineDays(tx, scope)) {
      const total = totals[positions.get(day) ?? -1];
      if (total) total.quarantined += count;
    }
    const behind = lateness(graph, await days.readReaches(tx, scope), dates, state.now);
    const rank = ({ statuses }: { statuses: DayStatus[] }) => WORST_FIRST.findIndex((one) => statuses.includes(one));
    return {
      days: totals.map((total, i) => ({ ...total, secondsBehind: behind[i] ?? null })),
      feeds: Array.from(feeds, ([name, statuses]) => ({ name, statuses })).sort(
        (a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name),
      ),
    };
  });
}

export function readFeedDay(session: Session, feed: string, day: string, environment: string): Promise<FeedDay> {
  return session.read(async (tx, state) => {
    const { graph, scope } = await scopeOf(session, tx, state, environment, { feed, end: day, days: 1 });
    const { model = feed, last } = scope;
    const evidence = await days.readDayEvidence(tx, scope, MOST_EVIDENCE);
    const breaks = evidence.filter(({ status }) => status !== 'passed');
    const kept = await days.readFindings(tx, [...new Set(breaks.map(({ run }) => run))], model);
    const findings = breaks.flatMap(({ run, audit, measure, intervalStart }) => {
      const start = intervalStart === null ? undefined : Date.parse(intervalStart);
      return (
        kept.find(
          (one) => one.run === run && one.audit === audit && one.measure === measure && one.span?.start === start,
        ) ?? []
      );
    });
    const zone = graph.find(model)?.definition.schedule.zone ?? UTC;
    const span = { start: fromWall(Date.parse(last), zone), end: fromWall(Date.parse(last) + DAY, zone) };
    const { counts, rows } = await listLetters(tx, environment, model, MOST_ROWS, span);
    return {
      isModel: graph.find(model) !== undefined,
      timeZone: zone,
      evidence,
      findings: [...new Set(findings)],
      quarantined: { count: counts[model] ?? 0, rows },
    };
  });
}
