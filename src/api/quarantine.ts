import { TidemarkError } from '../errors.ts';
import { incrementsOf } from '../model/kind.ts';
import { replayOf } from '../model/model.ts';
import { listLetters, readLetterSpans, type QuarantineList } from '../state/dead-letters.ts';
import { readServed } from './deployed.ts';
import { pick } from './inspect.ts';
import type { TimeOptions } from './outlook.ts';
import { draftPlan, type Draft } from './planner.ts';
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
  const { name, spans } = await session.read(async (tx, state) => {
    const found = pick((await readServed(session, tx, state, environment)).graph.models, model, environment);
    if (replayOf(found) === 'never') {
      throw new TidemarkError(
        `${found.name} cannot compute an interval twice, so it has no replay. Send the corrected rows again in a later interval.`,
      );
    }
    if (incrementsOf(found.definition.kind).disablesRestatement)
      throw new TidemarkError(`A replay restates ${found.name}, so its kind needs disable_restatement false.`);
    return { name: found.name, spans: await readLetterSpans(tx, environment, found.name) };
  });
  const { executionTime } = options;
  return draftPlan(session, environment, { executionTime, restateModels: [name], restateSpans: spans });
}
