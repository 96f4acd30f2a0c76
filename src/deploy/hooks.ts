import { TidemarkError } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { PROD, publicName, type Deployment, type Hooks } from '../model/environment.ts';
import { hasEffects } from '../model/fingerprint.ts';
import { referenceName } from '../sql/bind.ts';
import { splitName } from '../sql/names.ts';
import { parseStatement } from '../sql/parse.ts';
import { findTableReferences } from '../sql/references.ts';
import { modelsIn, type Template } from '../sql/template.ts';
import { identifier, join, sql } from '../sql/text.ts';
import { lockTopic } from '../state/schema.ts';
import { UTC } from '../time/zone.ts';
import { DEADLOCK, hasCode, LOCK_NOT_AVAILABLE } from '../warehouse/errors.ts';
import { userStatements } from '../warehouse/relations.ts';
import type { Statement, Transaction } from '../warehouse/transaction.ts';
import { ViewBusy } from '../warehouse/view-locks.ts';
import type { ViewSwitch } from '../warehouse/view-switch.ts';
import { runBeforeAll } from './before-all.ts';
import { readProd, refuseChange, watchProd } from './isolation.ts';
import type { Job, Workplace } from './store.ts';

export function hasAfterAll({ hooks }: Deployment): boolean {
  return (hooks?.after_all.length ?? 0) > 0;
}

export async function runAfterAll(workplace: Workplace, deploymentId: string): Promise<void> {
  await runHooks(workplace, await workplace.store.deployments.get(deploymentId), 'after_all');
}

/** Noted beside a plan's `before_all` when that is left to its promotion. */
const HELD_BACK = 'held back';

/** Runs `before_all` or `after_all` in one transaction, once for a job however often it is asked. */
export async function runHooks({ database, job }: Workplace, deployment: Deployment, hook: keyof Hooks): Promise<void> {
  const templates = deployment.hooks?.[hook] ?? [];
  if (templates.length === 0) return;
  const isDeployedInProd = deployment.environment === PROD && (hook === 'after_all' || job.type === 'run');
  await database.transaction(async (tx) => {
    // For all jobs: two that grant on one schema or replace one function at once would fail.
    await lockTopic(tx, 'hooks');
    if (await isNoted(tx, job, hook)) return;
    // One at a time, so that an error without a position still has its line.
    const run = (template: Template) => tx.run(...onViews(template, deployment, job));
    const notes: string[] = [hook];
    if (isDeployedInProd || !templates.some(hasEffects)) for (const template of templates) await run(template);
    else if (hook === 'after_all') await runUnlessProdChanges(tx, job, templates, run);
    else {
      const facts = { target: deployment, prod: await readProd(tx), jobId: job.id };
      if ((await runBeforeAll(tx, facts, run)) === HELD_BACK) notes.push(HELD_BACK);
    }
    await tx.run(...tx.sessionReset);
    await tx.rows('INSERT INTO tidemark.job_hooks SELECT $1, unnest($2::text[])', [job.id, notes]);
  });
}

async function isNoted(tx: Transaction, job: Job, note: string): Promise<boolean> {
  return (await tx.rows('SELECT FROM tidemark.job_hooks WHERE job = $1 AND hook = $2', [job.id, note])).length > 0;
}

async function runUnlessProdChanges(
  tx: Transaction,
  job: Job,
  templates: readonly Template[],
  run: (template: Template) => Promise<unknown>,
): Promise<void> {
  const footprint = await watchProd(tx, await readProd(tx), job.id);
  for (const template of templates) {
    tx.defer(sql`SAVEPOINT hook`);
    await run(template);
    if (!hasEffects(template) || (await footprint.changed()).length === 0) continue;
    await tx.run(sql`ROLLBACK TO hook`);
    // The next statement is compared with what is there now.
    await footprint.changed();
  }
}

/** In the promotion's transaction, so that prod gets the statements and what they do together. */
export async function runHeldBack(tx: Transaction, deployment: Deployment, job: Job): Promise<void> {
  const templates = deployment.environment === PROD ? (deployment.hooks?.before_all ?? []) : [];
  if (templates.length === 0 || !(await isNoted(tx, job, HELD_BACK))) return;
  await lockTopic(tx, 'hooks');
  for (const template of templates) await tx.run(...onViews(template, deployment, job));
  await tx.run(...tx.sessionReset);
}

/** Follows the switch in its transaction. Readers of the views are waiting, hence the timeouts. */
export async function runVirtualUpdates(
  tx: Transaction,
  switches: readonly ViewSwitch[],
  deployment: Deployment,
  job: Job,
): Promise<void> {
  const steps = switches.flatMap(({ change: { name, after } }) => {
    if (!after?.definition.onVirtualUpdate) return [];
    const { onVirtualUpdate } = after.definition;
    const statements = onVirtualUpdate.flatMap((template) => onViews(template, deployment, job, after.definition));
    return [...statements.flatMap((statement) => [TIME_LEFT, statement]), ...tx.sessionReset].map((statement) => ({
      name,
      statement,
    }));
  });
  if (steps.length === 0) return;
  const unapproved = deployment.environment === PROD ? [] : switches;
  const suspect = unapproved.flatMap(({ change }) => change.after?.definition.onVirtualUpdate ?? []).find(hasEffects);
  const footprint = suspect && (await watchProd(tx, await readProd(tx), job.id));
  await tx.run(sql`SAVEPOINT switched`);
  try {
    await tx.run(
      join(
        steps.map(({ statement }) => (typeof statement === 'string' ? statement : statement.sql)),
        ';\n',
      ),
    );
  } catch (error) {
    if (hasCode(error, QUERY_CANCELED)) throw new TidemarkError(TOO_SLOW);
    // One round trip is quick, but does not say which statement failed.
    await tx.run(sql`ROLLBACK TO switched`);
    for (const { name, statement } of steps) {
      await tx.run(statement).catch((failure: unknown) => {
        throw hasCode(failure, LOCK_NOT_AVAILABLE, DEADLOCK) ? new ViewBusy(name) : failure;
      });
    }
  }
  const changed = footprint ? await footprint.changed() : [];
  if (suspect && changed.length > 0)
    refuseChange(
      suspect,
      `ON_VIRTUAL_UPDATE in ${deployment.environment}`,
      changed,
      'Move the statement to after_all.',
    );
}

/** Statements that are sent together share their timestamp, and so these 5 seconds. */
const TIME_LEFT = sql`SELECT set_config('lock_timeout', '100ms', true), set_config('statement_timeout',
  greatest(1, 5000 - extract(epoch FROM clock_timestamp() - statement_timestamp()) * 1000)::int::text, true)`;
const QUERY_CANCELED = '57014';
const TOO_SLOW =
  'Nothing was promoted, because ON_VIRTUAL_UPDATE statements kept readers waiting for 5 seconds. Move the slow ones to after_all.';

/** A model that the environment does not publish is read from prod. A statement that would change it there is left out. */
function onViews(template: Template, deployment: Deployment, { outlook }: Job, own?: Definition): Statement[] {
  const execution = outlook.executionTime;
  if (changesUnpublished(template, deployment)) return [];
  const ownView = own && publicName(own, deployment);
  return userStatements([template], {
    times: { start: execution, end: execution, execution, zone: own?.schedule.zone ?? UTC },
    ownTable: ownView && [ownView.schema, ownView.table],
    relation({ model }) {
      const [schema = '', table = ''] = splitName(model) ?? [];
      const view = deployment.published.has(model)
        ? publicName(deployment.graph.get(model).definition, deployment)
        : { schema, table };
      return identifier(view.schema, view.table);
    },
  });
}

function changesUnpublished(template: Template, { published }: Deployment): boolean {
  const unpublished = new Set(modelsIn(template).filter((name) => !published.has(name)));
  const isUnpublished = (name: string) => unpublished.has(name);
  return (
    unpublished.size > 0 &&
    findTableReferences(parseStatement(template)).some(
      ({ isRead, node }) => !isRead && isUnpublished(referenceName(node, isUnpublished)),
    )
  );
}
