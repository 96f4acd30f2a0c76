import { PROD } from '../model/environment.ts';
import { settleBoundaries } from '../plan/settlement.ts';
import { sql } from '../sql/text.ts';
import { isFloating, settleDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { holdLedgers, readLedgers } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import { hasCode, LOCK_NOT_AVAILABLE, NotYet } from '../warehouse/errors.ts';
import type { Workplace } from './store.ts';

/**
 * The first step of a promotion to prod. It fixes the boundaries that were left to it, once, and makes prod's writers
 * wait wherever a table is continued from a copy, so that the next copy is the last.
 */
export async function settle({ database, store, job }: Workplace): Promise<void> {
  if (job.outlook.environment !== PROD || !job.basedOn) return;
  const [target, prod] = [await store.deployments.get(job.id), await store.deployments.get(job.basedOn)];
  const sources = target.graph.nodes.flatMap(({ version: { relation, continues } }) =>
    continues && !prod.graph.withRelation(relation) ? [continues.relation] : [],
  );
  if (!target.isFloating && sources.length === 0) return;
  try {
    await database.transaction(async (tx) => {
      await lockTopic(tx, `environment ${PROD}`);
      if ((await readDeploymentId(tx, PROD)) !== prod.id) return;
      await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
      await holdLedgers(tx, sources, job.id);
      if (!(await isFloating(tx, job.id))) return;
      const graph = settleBoundaries(target.graph, prod.graph, prod.id, await readLedgers(tx, prod.graph.nodes));
      await settleDeployment(tx, job.id, graph);
    });
  } catch (error) {
    throw hasCode(error, LOCK_NOT_AVAILABLE)
      ? new NotYet('Waiting for a batch that is writing one of the tables to commit.')
      : error;
  }
}
