import { isView, nodeId } from '../model/model.ts';
import { toIsoSpans } from '../plan/build-plan.ts';
import { forecast, mayWrite } from '../plan/forecast.ts';
import type { IsoSpan } from '../plan/plan.ts';
import { readLedgers } from '../state/ledgers.ts';
import { merge } from '../time/span.ts';
import { unlessUtc } from '../time/zone.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import { readServed } from './deployed.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { selectIn } from './selection.ts';
import type { Session } from './session.ts';

export interface ModelGaps {
  readonly model: string;
  /** Due, and not done. */
  readonly missing: readonly IsoSpan[];
  /** The part of that which a run could not fill now, because a parent lacks it or prod owns the table. */
  readonly waiting: readonly IsoSpan[];
  /** The zone of the model's intervals. Absent for UTC. */
  readonly timeZone?: string;
}

export interface GapOptions extends TimeOptions {
  /** Selectors. Default: every model. */
  readonly selectModels?: readonly string[];
}

export function findGaps(session: Session, environment: string, options: GapOptions): Promise<ModelGaps[]> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const ledgers = await readLedgers(tx, graph.nodes, await readOwnRelations(tx));
    const situation = { graph, ledgers, outlook: outlookOf(environment, options, state.now) };
    const chosen = new Set(
      (selectIn(session.config.root, options.selectModels, graph) ?? graph.models).map(({ name }) => name),
    );
    return forecast(situation, (model) => mayWrite(model, 'run', situation))
      .filter(({ model }) => chosen.has(model.name) && !isView(model))
      .filter(({ model, gaps, waiting }) => model.version.role !== 'retired' || gaps.length + waiting.length > 0)
      .map(({ model, gaps, waiting }) => ({
        model: nodeId(model),
        missing: toIsoSpans(merge([...gaps, ...waiting])),
        waiting: toIsoSpans(waiting),
        timeZone: unlessUtc(model.definition.schedule.zone),
      }));
  });
}
