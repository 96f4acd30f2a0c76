import { TidemarkError } from '../errors.ts';
import { areSameColumns } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { isExpendable, isRouter, isView, nodeId, storedColumns, type Model } from '../model/model.ts';
import { sql } from '../sql/text.ts';
import { registerRelations } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import { readColumns, readOwnRelations } from '../warehouse/catalog.ts';
import { isTransient } from '../warehouse/errors.ts';
import {
  bindingsOf,
  columnDefinitions,
  hasStatements,
  physical,
  querySql,
  sessionSettings,
  userStatements,
} from '../warehouse/relations.ts';
import { routerQuery } from '../warehouse/routing.ts';
import type { Statement, Transaction } from '../warehouse/transaction.ts';
import { recordFailure } from './failures.ts';
import { sparingProd } from './isolation.ts';
import type { Job, Workplace } from './store.ts';

/** Held by whoever makes or drops our relations. */
export const RELATIONS_LOCK = 'relations';

export function isWhole({ nodes }: Graph, existing: ReadonlySet<string>): boolean {
  return nodes.every((node) => existing.has(node.version.relation) || isExpendable(node));
}

/** Bounds the locks that one transaction holds. */
const RELATIONS_PER_TRANSACTION = 100;

/** Makes the tables and views that the graph lacks, new or vanished, and gives the models for which that failed. */
export async function createRelations(workplace: Workplace, graph: Graph): Promise<Model[]> {
  const existing = await workplace.database.transaction(async (tx) => {
    await lockTopic(tx, RELATIONS_LOCK);
    return readOwnRelations(tx);
  });
  const failed: Model[] = [];
  const blocked = new Set<Model>();

  async function create(group: readonly Model[]): Promise<void> {
    const models = group.filter((model) => !blocked.has(model));
    if (models.length === 0) return;
    try {
      await workplace.database.transaction((tx) => createTogether(tx, models, graph, workplace.job));
    } catch (error) {
      const [only, another] = models;
      if (isTransient(error) || !only) throw error;
      if (another) for (const model of models) await create([model]);
      else if (!isExpendable(only)) {
        await recordFailure(workplace, nodeId(only), error);
        failed.push(only);
        for (const model of graph.withDescendants([only])) blocked.add(model);
      }
    }
  }

  for (const group of inGroups(graph.nodes.filter(({ version }) => !existing.has(version.relation))))
    await create(group);
  return failed;
}

/** A view with statements of its own goes alone, since they may change the session. */
function inGroups(models: readonly Model[]): Model[][] {
  const groups: Model[][] = [];
  let open: Model[] | undefined;
  for (const model of models) {
    const isAlone = isView(model) && hasStatements(model.definition);
    if (!open || isAlone || open.length >= RELATIONS_PER_TRANSACTION) groups.push((open = []));
    open.push(model);
    if (isAlone) open = undefined;
  }
  return groups;
}

async function createTogether(tx: Transaction, wanted: readonly Model[], graph: Graph, job: Job): Promise<void> {
  await lockTopic(tx, RELATIONS_LOCK);
  const nameOf = ({ version }: Model) => physical(version.relation);
  const made = await readColumns(tx, wanted.map(nameOf));
  const models = wanted.filter((model) => !made.has(nameOf(model)));
  await registerRelations(tx, models, graph);
  const views = models.filter(isView);
  const creations = models.flatMap((model) => creationOf(model, graph, job.outlook.executionTime));
  // A source that a loader has locked must not hold up other plans.
  await sparingProd(tx, job.id, views, () => tx.run(sql`SET LOCAL lock_timeout = '3s'`, ...creations));

  const columns = await readColumns(tx, views.map(nameOf));
  if (views.some((view) => !areSameColumns(view.version.columns, columns.get(nameOf(view)) ?? []))) {
    throw new TidemarkError(
      'its query no longer yields the columns that were planned, because a source has changed. Run `tidemark plan` to rebuild it.',
    );
  }
  if (views.some(({ definition }) => hasStatements(definition))) await tx.run(...tx.sessionReset);
}

function creationOf(model: Model, graph: Graph, execution: number): Statement[] {
  const { definition, version } = model;
  const relation = physical(version.relation);
  if (!isView(model))
    return [{ sql: sql`CREATE TABLE ${relation} (${columnDefinitions(storedColumns(model))})`, origin: definition }];
  if (isRouter(model)) return [{ sql: sql`CREATE VIEW ${relation} AS ${routerQuery(model, graph)}` }];
  const bindings = bindingsOf(model, { start: execution, end: execution, execution });
  return [
    ...sessionSettings(definition),
    ...userStatements(definition.preStatements, bindings),
    { sql: sql`CREATE VIEW ${relation} AS ${querySql(definition, bindings)}`, origin: definition.query },
    ...userStatements(definition.postStatements, bindings),
  ];
}
