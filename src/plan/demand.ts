import type { Graph } from '../model/graph.ts';
import { hasLedger, isPartitioned, type Model } from '../model/model.ts';
import { dueEnd, finalEnd } from '../time/schedule.ts';
import { intersect, merge, type Span } from '../time/span.ts';
import { floor, wholeIntervals } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { axisOf, firstRead } from './axis.ts';
import type { Outlook } from './ledger.ts';
import { keepsPace, ledgerOf, type Situation } from './work.ts';

/** What readers of prod have today, and so must still have once a model moves to a new table. */
export function servedToday(model: Model, served: Graph | undefined, { ledgers, outlook }: Situation): Span[] {
  const before = served?.find(model.name);
  if (!before || before.version.relation === model.version.relation) return [];
  if (isPartitioned(before) !== isPartitioned(model) || before.definition.kind.name === 'SEED') return [];
  const entries = ledgerOf(ledgers, before).entries.filter(({ assumedIn }) => assumedIn === undefined);
  const covered = merge(entries.filter(({ earlyIn }) => earlyIn === undefined || outlook.isAhead));
  const { schedule } = model.definition;
  return wholeIntervals(intersect(covered, [{ start: model.version.start, end: finalEnd(schedule) }]), schedule);
}

/** Rows that readers have are made right again however recent they are, unless the job has a window. */
function staleSpans(model: Model, { ledgers, outlook }: Situation): Span[] {
  if (outlook.start !== undefined || outlook.end !== undefined) return [];
  const stale = ledgerOf(ledgers, model).entries.filter(({ isStale, earlyIn }) => isStale && earlyIn === undefined);
  return intersect(stale, [{ start: model.version.start, end: finalEnd(model.definition.schedule) }]);
}

function dueSpan({ definition: { schedule }, version }: Model, outlook: Outlook): Span {
  const { executionTime, ignoreCron } = outlook;
  const { start, end } = windowIn(outlook, schedule.zone);
  return {
    start: Math.max(version.start, floor(start ?? version.start, schedule)),
    end: Math.min(dueEnd(schedule, executionTime, ignoreCron), floor(end ?? executionTime, schedule)),
  };
}

/** The span that a job wants filled of each model: what is due, what prod serves today, and what those need. */
export function demands(situation: Situation, served?: Graph): Map<Model, Span> {
  const { graph, outlook } = situation;
  const models = graph.models.filter(hasLedger);
  const wanted = new Map(models.map((model) => [model, dueSpan(model, outlook)]));
  const pressed = new Map<Model, number>();

  for (const model of models.toReversed()) {
    const kept = merge([...servedToday(model, served, situation), ...staleSpans(model, situation)]);
    const due = wanted.get(model) ?? dueSpan(model, outlook);
    const insistedEnd = Math.max(kept.at(-1)?.end ?? -Infinity, pressed.get(model) ?? -Infinity);
    const start = isPartitioned(model) ? Math.min(due.start, kept[0]?.start ?? Infinity) : due.start;
    wanted.set(model, { start, end: Math.max(due.end, insistedEnd) });

    for (const feeder of graph.feeders(model)) {
      const { schedule } = feeder.definition;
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
