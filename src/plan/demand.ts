import type { Graph } from '../model/graph.ts';
import { hasLedger, isPartitioned, replayOf, scheduleOf, type Model } from '../model/model.ts';
import { dueEnd, fillEnd, finalEnd } from '../time/schedule.ts';
import { DAWN, intersect, merge, type Span } from '../time/span.ts';
import { advance, floor, wholeIntervals } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { axisOf, firstRead } from './axis.ts';
import { ledgerOf, type Situation } from './ledger.ts';
import { keepsPace } from './readiness.ts';

/** What readers of prod have today from other tables, and so must still have once this one serves that time. */
export function servedToday(model: Model, served: Graph | undefined, { graph, ledgers, outlook }: Situation): Span[] {
  const [before, after] = [served?.find(model.name), graph.find(model.name)];
  if (!served || !before || !after || before.version.relation === after.version.relation) return [];
  if (isPartitioned(before) !== isPartitioned(model) || before.definition.kind.name === 'SEED') return [];
  const covered = served.eras(before).flatMap(({ table, ...era }) => {
    if (table.version.relation === model.version.relation) return [];
    const entries = ledgerOf(ledgers, table).entries.filter(({ assumedIn }) => assumedIn === undefined);
    return intersect(
      entries.filter(({ earlyIn }) => earlyIn === undefined || outlook.isAhead),
      merge([era]),
    );
  });
  const schedule = scheduleOf(model);
  const own = merge(graph.eras(after).filter(({ table }) => table === model));
  return wholeIntervals(
    intersect(intersect(merge(covered), own), [{ start: DAWN, end: finalEnd(schedule) }]),
    schedule,
  );
}

/** Rows that readers have are made right again however recent they are, unless the job has a window. */
function staleSpans(model: Model, { ledgers, outlook }: Situation): Span[] {
  if (outlook.start !== undefined || outlook.end !== undefined) return [];
  const stale = ledgerOf(ledgers, model).entries.filter(({ isStale, earlyIn }) => isStale && earlyIn === undefined);
  return intersect(stale, [{ start: model.version.start, end: finalEnd(scheduleOf(model)) }]);
}

function dueSpan(model: Model, { outlook, holds }: Situation): Span {
  const [schedule, first] = [scheduleOf(model), model.version.start];
  const { start, end } = windowIn(outlook, schedule.zone);
  const hold = model.version.role === 'retired' ? undefined : holds?.get(model.name);
  const ready = hold === undefined ? Infinity : floor(Math.max(hold, first), schedule);
  const last = Math.min(ready, fillEnd(schedule, outlook.executionTime, outlook.ignoreCron, end));
  const latestStart = outlook.minIntervals ? advance(last, schedule, -outlook.minIntervals) : Infinity;
  return {
    // Where each batch builds on the last, a window cannot begin in the middle.
    start:
      replayOf(model) === 'alone' ? Math.max(first, floor(Math.min(start ?? first, latestStart), schedule)) : first,
    end: last,
  };
}

/** The span that a job wants filled of each model: what is due, what prod serves today, and what those need. */
export function demands(situation: Situation, served?: Graph): Map<Model, Span> {
  const { graph } = situation;
  const models = graph.nodes.filter(hasLedger);
  const wanted = new Map(models.map((model) => [model, dueSpan(model, situation)]));
  const pressed = new Map<Model, number>();

  for (const model of models.toReversed()) {
    const kept = merge([...servedToday(model, served, situation), ...staleSpans(model, situation)]);
    const due = wanted.get(model) ?? dueSpan(model, situation);
    const insistedEnd = Math.max(kept.at(-1)?.end ?? -Infinity, pressed.get(model) ?? -Infinity);
    const start = isPartitioned(model) ? Math.min(due.start, kept[0]?.start ?? Infinity) : due.start;
    wanted.set(model, { start, end: Math.max(due.end, insistedEnd) });

    for (const feeder of graph.feeders(model)) {
      const schedule = scheduleOf(feeder);
      const isPaired = isPartitioned(model) && isPartitioned(feeder);
      const feederDue = wanted.get(feeder);
      const from = isPaired ? firstRead(start, axisOf(feeder), model.definition.schedule.zone) : Infinity;
      if (feederDue && from < feederDue.start) {
        wanted.set(feeder, { ...feederDue, start: Math.max(feeder.version.start, floor(from, schedule)) });
      }
      if (insistedEnd > -Infinity) {
        const needed = dueEnd(schedule, insistedEnd, isPaired || keepsPace(feeder, model));
        pressed.set(feeder, Math.max(pressed.get(feeder) ?? -Infinity, needed));
      }
    }
  }
  return wanted;
}
