// `before_all` runs before any approval, and in every environment.
import { PROD, type Deployment } from '../model/environment.ts';
import { statementDigest } from '../model/fingerprint.ts';
import { namesInText } from '../sql/lineage/calls.ts';
import { modelsIn, type Template } from '../sql/template.ts';
import { sql } from '../sql/text.ts';
import type { Database } from '../warehouse/database.ts';
import { findFootprint } from '../warehouse/footprint.ts';
import { declare } from '../warehouse/hook-declarations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { refuseChange, watchProd } from './isolation.ts';

type Target = Pick<Deployment, 'environment' | 'graph' | 'hooks'>;

/** The statements that prod does not run, or not in this order, and those of prod's that are missing. */
function compareLists({ environment, hooks }: Target, prod: Deployment | undefined) {
  const deployed = prod?.hooks?.before_all ?? [];
  const digests = deployed.map(statementDigest);
  const [added, dropped] = [new Set<Template>(), new Set(deployed)];
  let next = 0;
  for (const statement of hooks?.before_all ?? []) {
    const position = digests.indexOf(statementDigest(statement), next);
    const known = deployed[position];
    if (known) next = position + 1;
    if (known) dropped.delete(known);
    // The name of a model stands for the environment's own view.
    if (!known || (environment !== PROD && modelsIn(statement).length > 0)) added.add(statement);
  }
  return { added, dropped, isSame: added.size + dropped.size === 0 };
}

/**
 * Runs the list, unless it would do to prod what prod's own list does not. Then a deployment that builds nothing does
 * without it, and gets `held back`. Any other is refused, since its tables would be built on what is not there.
 */
export async function runBeforeAll(
  tx: Transaction,
  { target, prod, jobId }: { readonly target: Target; readonly prod?: Deployment; readonly jobId?: string },
  run: (statement: Template) => Promise<unknown>,
): Promise<'done' | 'held back'> {
  const statements = target.hooks?.before_all ?? [];
  const { added, dropped, isSame } = compareLists(target, prod);
  if (isSame) {
    for (const statement of statements) await run(statement);
    return 'done';
  }
  const footprint = await watchProd(tx, prod, jobId);
  // Prod's TRUNCATE is another thing without the INSERT that follows it there.
  const paths = [...dropped].flatMap(({ text }) => namesInText(text));
  const unfinished = (await findFootprint(tx, { paths, namesIn: namesInText })).labels;

  await tx.run(sql`SAVEPOINT before_all`);
  for (const statement of statements) {
    await run(statement);
    const changed = (await footprint.changed()).filter((label) => added.has(statement) || unfinished.has(label));
    if (changed.length === 0) continue;
    if (buildsAnything(target, prod)) refuseChange(statement, 'before_all', changed, FOR_ROWS);
    await tx.run(sql`ROLLBACK TO before_all`);
    return 'held back';
  }
  return 'done';
}

const FOR_ROWS =
  "Promote this change of before_all to prod in a plan of its own. If the statement differs by environment, put it in @IF(@this_env = 'prod', …).";

function buildsAnything({ graph }: Target, prod: Deployment | undefined): boolean {
  return graph.nodes.some(({ version }) => !prod?.graph.withRelation(version.relation));
}

/** Stops a plan whose job would be refused for a declaration. What other statements do shows only when they run. */
export async function tryBeforeAll(database: Database, target: Target, prod: Deployment | undefined): Promise<void> {
  if (!prod || !target.hooks?.before_all.length || compareLists(target, prod).isSame) return;
  await database.transaction((tx) => runBeforeAll(tx, { target, prod }, (statement) => declare(tx, [statement])), {
    isTrial: true,
  });
}
