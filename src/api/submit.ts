import type { Model } from '../model/model.ts';
import type { PlanSummary } from '../plan/plan.ts';
import type { Config } from '../project/config.ts';
import { readSeed } from '../project/seed.ts';
import { readDeployment, saveDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { createJob, type JobRequest } from '../state/jobs.ts';
import { lockTopic } from '../state/schema.ts';
import { hasSeed, saveSeedChunk } from '../state/seeds.ts';
import type { JobStart } from '../temporal/client.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { howToApprove, markdownCode, plural } from '../words.ts';
import { newId } from './ids.ts';
import { launch, type StartOptions } from './launch.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import type { Draft } from './planner.ts';
import { selectIn } from './selection.ts';
import { noSuchEnvironment, type Session } from './session.ts';

export interface ApplyOptions extends StartOptions {
  /** Wait for approval between the build and the promotion. `false` does not lift an approval that the config requires. */
  readonly requireApproval?: boolean;
}

export interface RunOptions extends StartOptions, TimeOptions {
  /** Selectors. Only these models and their ancestors are filled. */
  readonly selectModels?: readonly string[];
  /** `false` leaves the ancestors out. */
  readonly autoUpstream?: boolean;
}

const CHANGES_IN_DETAILS = 50;

/** The plan is stored whole, and its workflow carries only the id. */
export function submitPlan(session: Session, draft: Draft, options: ApplyOptions): Promise<string> {
  const id = newId('plan');
  const start = planStart(id, draft.summary, draft.project.config, options);
  return launch(session, { id, start, store: (tx) => storePlan(session, tx, id, draft, session.user) }, options);
}

export async function storePlan(
  { retention }: Session,
  tx: Transaction,
  planId: string,
  { summary, target, project }: Draft,
  requestedBy: string,
): Promise<void> {
  const { promotion, root } = project.config;
  const { deployment, ...asked } = target;
  for (const model of deployment.graph.models) await storeSeed(tx, root, model);
  await saveDeployment(tx, { id: planId, ...deployment });
  const request = { type: 'plan', ...asked, snapshotTimeout: promotion.snapshot_timeout, retention } as const;
  await createJob(tx, planId, request, requestedBy, summary);
}

export function planStart(planId: string, summary: PlanSummary, { approval }: Config, options: ApplyOptions): JobStart {
  const { environment } = summary;
  const needsApproval = options.requireApproval === true || approval.environments.includes(environment);
  return {
    workflow: 'tidemarkPlan',
    input: { planId, environment, approvalTimeout: needsApproval ? approval.timeout : undefined },
    summary: `Plan for ${environment}: ${plural(summary.changes.length, 'change')}, ${plural(summary.backfills.length, 'backfill')}`,
    details: [
      describeChanges(summary),
      needsApproval ? `This plan waits for approval once it is built. ${howToApprove(planId)}` : [],
    ]
      .flat()
      .join('\n\n'),
  };
}

export async function submitRun(session: Session, environment: string, options: RunOptions): Promise<string> {
  const request = await runRequest(session, environment, options);
  const id = newId('run');
  const start = runStart(id, environment);
  return launch(session, { id, start, store: (tx) => createJob(tx, id, request, session.user) }, options);
}

export function runRequest(session: Session, environment: string, options: RunOptions): Promise<JobRequest> {
  return session.read(async (tx, { id, now }): Promise<JobRequest> => {
    const deploymentId = id === undefined ? null : await readDeploymentId(tx, environment);
    if (deploymentId === null) throw noSuchEnvironment(environment);
    const outlook = outlookOf(environment, options, now);
    if (!options.selectModels?.length) return { type: 'run', outlook };
    const { graph } = await readDeployment(tx, deploymentId);
    const chosen = selectIn(session.config.root, options.selectModels, graph) ?? [];
    return {
      type: 'run',
      outlook,
      backfill: Array.from(options.autoUpstream === false ? chosen : graph.withAncestors(chosen), ({ name }) => name),
    };
  });
}

export function runStart(runId: string, environment: string): JobStart {
  return { workflow: 'tidemarkRun', input: { runId, environment }, summary: `Run of ${environment}` };
}

async function storeSeed(tx: Transaction, root: string, { definition, version }: Model): Promise<void> {
  const [{ kind }, { seedRows: id }] = [definition, version];
  if (kind.name !== 'SEED' || id === undefined || (await hasSeed(tx, id))) return;
  await lockTopic(tx, 'seeds');
  if (await hasSeed(tx, id)) return;
  const { chunks } = readSeed(root, definition, kind, version.columns);
  for (const [position, { data }] of chunks.entries()) await saveSeedChunk(tx, id, position, data);
  // So that a seed without rows counts as stored too.
  if (chunks.length === 0) await saveSeedChunk(tx, id, 0, '');
}

function describeChanges({ changes }: PlanSummary): string {
  const lines = changes
    .slice(0, CHANGES_IN_DETAILS)
    .map(
      ({ model, change }) =>
        `- ${markdownCode(model)}: ${change === 'added' || change === 'removed' ? change : `${change} change`}`,
    );
  const more = changes.length - lines.length;
  return changes.length === 0
    ? 'No model changes.'
    : [...lines, ...(more > 0 ? [`- and ${more} more`] : [])].join('\n');
}
