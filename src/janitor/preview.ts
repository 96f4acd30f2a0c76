import type { Retention } from '../model/retention.ts';
import { readInventory } from '../state/inventory.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { examineEnvironment, findingsOf, type Expiry } from './environments.ts';
import { surveyRelations, type SweepRules } from './relations.ts';
import { together, type Findings } from './report.ts';
import { surveySchemas } from './schemas.ts';
import { withoutEnvironments } from './usage.ts';

/** What a pass would do now, by the same surveys. It only reads. */
export async function previewPass(tx: Transaction, retention: Retention, rules: SweepRules): Promise<Findings> {
  const inventory = await readInventory(tx);
  const expiries: Expiry[] = [];
  for (const record of inventory.environments) {
    const expiry = await examineEnvironment(tx, record, retention, inventory.now);
    if (expiry) expiries.push(expiry);
  }
  const going = expiries.filter(({ kept }) => !kept);
  const leaving = new Set(going.flatMap(({ views }) => views));
  const after = withoutEnvironments(inventory, new Map(going.map(({ name, expiredAt }) => [name, expiredAt])));
  const schemas = await surveySchemas(
    tx,
    after.environments.map(({ name }) => name),
    leaving,
  );
  const relations = await surveyRelations(tx, after, rules, leaving);
  return together(
    ...expiries.map(findingsOf),
    { removed: schemas.empty.map(({ name }) => ({ type: 'schema', name })), kept: schemas.kept },
    { removed: [...relations.doomed.values()], kept: relations.kept },
  );
}
