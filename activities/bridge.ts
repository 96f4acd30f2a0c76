import { ApplicationFailure, Context } from '@temporalio/activity';
import { outlookOf } from '../src/api/outlook.ts';
import type { Session } from '../src/api/session.ts';
import { planStart, runRequest, runStart, storePlan } from '../src/api/submit.ts';
import { ProjectError, TidemarkError } from '../src/errors.ts';
import { isPartitioned } from '../src/model/model.ts';
import { isServed, partsServed } from '../src/plan/served.ts';
import { loadConfig } from '../src/project/config.ts';
import { canonicalName } from '../src/sql/names.ts';
import { readDeployment } from '../src/state/deployments.ts';
import { readDeploymentId } from '../src/state/environments.ts';
import { createJob, readJob, readSummary } from '../src/state/jobs.ts';
import { readLedgers } from '../src/state/ledgers.ts';
import type { JobStart } from '../src/temporal/client.ts';
import { workflowIdOf } from '../src/temporal/names.ts';
import { INSTANT_FORMS, parseInstant } from '../src/time/instant.ts';
import { windowIn } from '../src/time/window.ts';
import { readOwnRelations } from '../src/warehouse/catalog.ts';
import { listSome, suggest } from '../src/words.ts';
import type { ChildPlanOptions, ChildRunOptions, Interval } from '../workflows/bridge.ts';
import { toFailure } from './attempt.ts';

export type ChildStart = JobStart & { readonly workflowId: string; readonly taskQueue: string };

/** What `tidemark/workflow` calls from a user's workflows. The jobs that it starts run on `taskQueue`. */
export function bridgeActivities(session: Session, taskQueue: string, warehouseId: string) {
  const located = (jobId: string, start: JobStart): ChildStart => ({
    ...start,
    workflowId: workflowIdOf(warehouseId, jobId),
    taskQueue,
  });
  const caller = () => `workflow ${Context.current().info.workflowExecution?.workflowId ?? ''}`;

  return {
    tidemarkTaskQueue: () => Promise.resolve(taskQueue),

    tidemarkStoreRun: (runId: string, options: ChildRunOptions) =>
      discreet(async () => {
        const environment = session.environment(options.environment);
        const request = await runRequest(session, environment, options);
        await (
          await session.database()
        ).transaction(async (tx) => {
          // An earlier attempt may have committed and never reported back.
          if (!(await readJob(tx, runId))) await createJob(tx, runId, request, caller());
        });
        return located(runId, runStart(runId, environment));
      }),

    /** Null if there is nothing to apply. */
    tidemarkStorePlan: (planId: string, options: ChildPlanOptions) =>
      discreet(async () => {
        let summary = await session.read(async (tx) => (await readJob(tx, planId)) && readSummary(tx, planId));
        if (!summary) {
          // Most workers never plan, and the parser is slow to load.
          const { draftPlan } = await import('../src/api/planner.ts');
          const draft = await draftPlan(session, session.environment(options.environment), options);
          if (draft.summary.isEmpty) return null;
          await (await session.database()).transaction((tx) => storePlan(session, tx, planId, draft, caller()));
          summary = draft.summary;
        }
        return located(planId, planStart(planId, summary, loadConfig(session.location), options));
      }),

    /** Fails until the interval is ready, so that Temporal's retries do the polling and add nothing to the history. */
    async tidemarkAwaitInterval(interval: Interval, askedAt: number): Promise<void> {
      if (await discreet(() => isIntervalReady(session, interval, askedAt))) return;
      throw ApplicationFailure.create({
        type: 'NotYet',
        message: `${interval.model} is not ready.`,
        category: 'BENIGN',
      });
    },
  };
}

export type BridgeActivities = ReturnType<typeof bridgeActivities>;

function isIntervalReady(session: Session, interval: Interval, askedAt: number): Promise<boolean> {
  const environment = session.environment(interval.environment);
  const unreadable = [interval.start, interval.end].find((time) => time !== undefined && !parseInstant(time, askedAt));
  if (unreadable !== undefined) throw new TidemarkError(`'${unreadable}' is not a time. ${INSTANT_FORMS}`);
  return session.read(async (tx, { now }) => {
    const deploymentId = await readDeploymentId(tx, environment);
    if (deploymentId === null) return false;
    const { graph } = await readDeployment(tx, deploymentId);
    const model = graph.find(canonicalName(interval.model) ?? interval.model);
    if (!model) {
      const hint = suggest(
        interval.model,
        graph.models.map(({ name }) => name),
      );
      throw new TidemarkError(`${environment} has no model ${interval.model}. ${hint ?? ''}`.trim());
    }
    const { start = 0, end = 0 } = windowIn(
      { start: interval.start, end: interval.end ?? interval.start, executionTime: askedAt },
      model.definition.schedule.zone,
    );
    if (end < start || (end === start && interval.end !== undefined))
      throw new TidemarkError('The start must come before the end.');
    const span = { start, end: Math.max(end, start + 1) };
    if (isPartitioned(model) && partsServed(model, span, graph).length === 0)
      throw new TidemarkError(`${model.name} has no interval at that time, which lies outside its start and end.`);
    const ledgers = await readLedgers(tx, [model, ...graph.feeders(model)], await readOwnRelations(tx));
    return isServed(model, span, { graph, ledgers, outlook: outlookOf(environment, {}, now) });
  });
}

/** A project's problems may quote SQL or a seed's rows, so Temporal is told only where they are. */
async function discreet<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof ProjectError)) throw toFailure(error);
    const places = listSome(error.problems.map(({ file, line }) => `${file}:${line}`));
    throw ApplicationFailure.nonRetryable(
      `The project has problems at ${places}; \`tidemark plan --explain\` shows them.`,
      error.name,
    );
  }
}
