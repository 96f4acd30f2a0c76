import { TidemarkError } from '../errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** The deployment to go back to: the one named, or the latest whose models differ from today's. */
export async function findRevertTarget(
  tx: Transaction,
  environment: string,
  planId: string | undefined,
): Promise<string> {
  const [target] = await tx.rows<{ id: string }>(
    `SELECT id FROM tidemark.jobs JOIN tidemark.deployments USING (id, environment)
     WHERE environment = $1 AND promoted_at IS NOT NULL
       AND CASE WHEN $2::text IS NOT NULL THEN id = $2
                ELSE versions <> (SELECT versions FROM tidemark.deployments JOIN tidemark.environments ON deployment = id WHERE name = $1) END
     ORDER BY promoted_at DESC LIMIT 1`,
    [environment, planId],
  );
  if (target) return target.id;
  const lack =
    planId === undefined ? 'no earlier deployment to go back to' : `no deployment ${planId} that is still kept`;
  throw new TidemarkError(`${environment} has ${lack}; \`tidemark history ${environment}\` lists its promotions.`);
}
