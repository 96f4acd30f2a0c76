import { TidemarkError } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { publicName, type Deployment, type Hooks } from '../model/environment.ts';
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
import type { Job, Workplace } from './store.ts';

export function hasAfterAll({ hooks }: Deployment): boolean {
  return (hooks?.after_all.length ?? 0) > 0;
}

export async function runAfterAll(workplace: Workplace, deploymentId: string): Promise<void> {
  await runHooks(workplace, await workplace.store.deployments.get(deploymentId), 'after_all');
}

/** Runs `before_all` or `after_all` in one transaction, once for a job however often it is asked. */
export async function runHooks({ database, job }: Workplace, deployment: Deployment, hook: keyof Hooks): Promise<void> {
  const templates = deployment.hooks?.[hook] ?? [];
  if (templates.length === 0) return;
  await database.transaction(async (tx) => {
    // For all jobs: two that grant on one schema or replace one function at once would fail.
    await lockTopic(tx, 'hooks');
    const key = [job.id, hook];
    if ((await tx.rows('SELECT FROM tidemark.job_hooks WHERE job = $1 AND hook = $2', key)).length > 0) return;
    // One at a time, so that an error without a position still has its line.
    for (const template of templates) await tx.run(...onViews(template, deployment, job));
    await tx.run(...tx.sessionReset);
    await tx.rows('INSERT INTO tidemark.job_hooks VALUES ($1, $2)', key);
  });
}

/** Follows the switch in its transaction. Readers of the views are waiting, hence the timeouts. */
export async function runVirtualUpdates(
  tx: Transaction,
  switches: readonly ViewSwitch[],
  deployment: Deployment,
  job: Job,
): Promise<void> {
  const limits = [sql`SET LOCAL lock_timeout = '100ms'`, sql`SET LOCAL statement_timeout = '5s'`];
  const steps = switches.flatMap(({ change: { name, after } }) => {
    if (!after?.definition.onVirtualUpdate) return [];
    const { onVirtualUpdate } = after.definition;
    const statements = onVirtualUpdate.flatMap((template) => onViews(template, deployment, job, after.definition));
    return [...limits, ...statements, ...tx.sessionReset].map((statement) => ({ name, statement }));
  });
  if (steps.length === 0) return;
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
}

const QUERY_CANCELED = '57014';
const TOO_SLOW =
  'Nothing was promoted, because an ON_VIRTUAL_UPDATE statement kept readers waiting for 5 seconds. Move it to after_all.';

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
