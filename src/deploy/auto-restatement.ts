import { PROD } from '../model/environment.ts';
import { incrementsOf } from '../model/kind.ts';
import type { Model } from '../model/model.ts';
import type { Situation } from '../plan/ledger.ts';
import { scopeTest } from '../plan/scope.ts';
import type { Restatement } from '../plan/staleness.ts';
import { readRestatedAt, setRestatedAt } from '../state/ledgers.ts';
import { lastTick } from '../time/cron.ts';
import { dueEnd } from '../time/schedule.ts';
import { advance } from '../time/unit.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { recordUpset } from './refill.ts';
import type { Job } from './store.ts';

export function restatesItself({ definition }: Model): boolean {
  return incrementsOf(definition.kind).autoRestatement !== undefined;
}

/** For a run of prod, the models whose `auto_restatement_cron` has fired since they were last restated by it. */
export async function findAutoRestatements(
  tx: Transaction,
  job: Job,
  situation: Situation,
): Promise<Map<Model, Restatement>> {
  const { environment, executionTime, start, end } = job.outlook;
  const isWholeRun = job.type === 'run' && environment === PROD && start === undefined && end === undefined;
  const models = isWholeRun ? situation.graph.models.filter(restatesItself).filter(scopeTest(job, situation)) : [];
  const restatedAt = await readRestatedAt(tx, models);
  return new Map(
    models.flatMap((model) => {
      const { name, definition, version } = model;
      const { schedule } = definition;
      const { cron = '', intervals } = incrementsOf(definition.kind).autoRestatement ?? {};
      if (lastTick({ ...schedule, cron }, executionTime) <= (restatedAt.get(version.relation) ?? Infinity)) return [];
      const from = intervals && String(advance(dueEnd(schedule, executionTime), schedule, -intervals));
      return [[model, { names: [name], start: from === 0 ? undefined : from, executionTime }] as const];
    }),
  );
}

/** The marks and the note that they were made commit together, so a retry neither repeats nor loses them. */
export async function recordAutoRestatements(tx: Transaction, job: Job, situation: Situation): Promise<void> {
  const due = await findAutoRestatements(tx, job, situation);
  for (const restatement of due.values()) await recordUpset(tx, { restatement }, situation, true);
  await setRestatedAt(tx, [...due.keys()], job.outlook.executionTime);
}
