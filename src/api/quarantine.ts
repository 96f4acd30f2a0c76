import { TidemarkError } from '../errors.ts';
import { incrementsOf } from '../model/kind.ts';
import { isView, replayOf } from '../model/model.ts';
import { listLetters, readLetterSpans, type QuarantineList } from '../state/dead-letters.ts';
import { listSome } from '../words.ts';
import { readServed } from './deployed.ts';
import type { TimeOptions } from './outlook.ts';
import { draftPlan, type Draft } from './planner.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';

export interface QuarantineOptions {
  /** Default: prod. */
  readonly environment?: string;
  /** How many rows to give. Default: 100. */
  readonly limit?: number;
}

export type ReplayOptions = Pick<QuarantineOptions, 'environment'> & Pick<TimeOptions, 'executionTime'>;

export function listQuarantine(
  session: Session,
  model: string | undefined,
  { environment: written, limit = 100 }: QuarantineOptions,
): Promise<QuarantineList> {
  const environment = session.environment(written);
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    return listLetters(tx, environment, model && pick(graph.models, model, environment).name, limit);
  });
}

/** A restatement of just the intervals that have rows in quarantine. */
export async function draftReplay(session: Session, model: string, options: ReplayOptions): Promise<Draft> {
  const environment = session.environment(options.environment);
  const { name, spans, tables } = await session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const found = pick(graph.models, model, environment);
    if (replayOf(found) === 'never') {
      throw new TidemarkError(
        `${found.name} cannot compute an interval twice, so it has no replay. Send the corrected rows again in a later interval.`,
      );
    }
    if (incrementsOf(found.definition.kind).disablesRestatement)
      throw new TidemarkError(`A replay restates ${found.name}, so its kind needs disable_restatement false.`);
    const read = graph.feeders(found).filter((feeder) => !isView(feeder) && feeder.name !== found.name);
    const tables = [...new Set(read.map((table) => table.name))];
    return { name: found.name, spans: await readLetterSpans(tx, environment, found.name), tables };
  });
  const { executionTime } = options;
  const draft = await draftPlan(session, environment, { executionTime, restateModels: [name], restateSpans: spans });
  if (tables.length === 0) return draft;
  const note = `A replay does not compute ${listSome(tables)} again. If you corrected a source further up, restate that instead, with tidemark plan --restate-model SOURCE --start DAY --end DAY.`;
  return { ...draft, summary: { ...draft.summary, warnings: [...draft.summary.warnings, note] } };
}
