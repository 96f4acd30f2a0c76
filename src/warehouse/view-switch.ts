import { TidemarkError } from '../errors.ts';
import { isSameColumn, type Column } from '../model/definition.ts';
import { PROD, type Deployment } from '../model/environment.ts';
import type { Model } from '../model/model.ts';
import { publicViews, viewChanges, type ViewChange } from '../plan/publication.ts';
import { identifier, join, sql, verbatim, type Sql } from '../sql/text.ts';
import { readNamesIn } from './catalog.ts';
import { columnList, DATA_SCHEMA, physical, typedNull } from './relations.ts';
import type { Transaction } from './transaction.ts';
import { inspectViews, keptPrefix, type RelationFacts, type ViewFacts } from './view-facts.ts';
import { commentStatements, grantStatements, inheritFrom } from './view-trimmings.ts';

/** The statements that bring one public name to its new state. */
export interface ViewSwitch {
  readonly change: ViewChange;
  readonly statements: readonly Sql[];
  /** Readers may be using it, so its lock may be contended. */
  readonly exists: boolean;
}

type Target = Omit<Deployment, 'id'>;
type Settings = Pick<Deployment, 'environment' | 'registerComments'>;

export async function findViewChanges(
  tx: Transaction,
  current: Target | undefined,
  target: Target,
): Promise<ViewChange[]> {
  const schemas = [...publicViews(current).values(), ...publicViews(target).values()].map(({ schema }) => schema);
  return viewChanges(current, target, await readNamesIn(tx, schemas));
}

/** Works out the DDL, or stops and names whatever of the user's it would harm. */
export async function planSwitches(
  tx: Transaction,
  changes: readonly ViewChange[],
  settings: Settings,
): Promise<ViewSwitch[]> {
  const facts = await inspectViews(tx, changes);
  const pairs = changes.map((change, i) => [change, facts[i] ?? { kept: [] }] as const);
  const obstacles = new Set(pairs.flatMap(([change, found]) => obstaclesTo(change, found)));
  if (obstacles.size > 0)
    throw new TidemarkError(['This plan would harm objects that tidemark does not own:', ...obstacles].join('\n  '));
  return pairs.map(([change, found]) => ({
    change,
    statements: statementsFor(change, found, settings),
    exists: found.current !== undefined || found.kept.length > 0,
  }));
}

function ownView({ before }: ViewChange, { current }: ViewFacts): RelationFacts | undefined {
  return before && current?.behind === before.version.relation ? current : undefined;
}

/** CREATE OR REPLACE VIEW can only add columns at the end. */
function canReplace(view: RelationFacts, columns: readonly Column[]): boolean {
  return view.columns.every((column, i) => isSameColumn(column, columns[i]));
}

function obstaclesTo(change: ViewChange, facts: ViewFacts): string[] {
  const { name, after } = change;
  const own = ownView(change, facts);
  if (after && facts.current && !own)
    return [`${name} exists and is not tidemark's. Rename or drop it, or rename the model.`];

  return [...(own ? [own] : []), ...facts.kept].flatMap((view) => {
    if (!after)
      return view.dependents.map(
        (dependent) =>
          `${dependent.name} depends on ${name}, which would be removed. Drop it first, or keep the model.`,
      );
    if (canReplace(view, after.version.columns)) return [];
    const lost = view.columns.filter((column) => !after.version.columns.some((next) => isSameColumn(column, next)));
    return view.dependents.flatMap(({ name: dependent, uses, column }) => {
      if (view === own && (uses === 'type' || uses === 'attached')) {
        return [
          `${dependent} would not survive a change of the columns of ${name}. Drop it first, or only add columns at the end.`,
        ];
      }
      return lost
        .filter((candidate) => uses === 'row' || uses === 'type' || candidate.name === column)
        .map((needed) => {
          const fate = after.version.columns.some((next) => next.name === needed.name) ? 'retyped' : 'removed';
          return `${dependent} needs column ${needed.name} of ${name}, which would be ${fate}. Change it first, or keep the column.`;
        });
    });
  });
}

function statementsFor(change: ViewChange, facts: ViewFacts, { environment, registerComments }: Settings): Sql[] {
  const { before, after } = change;
  const view = identifier(change.schema, change.table);
  const own = ownView(change, facts);
  const keptInUse = facts.kept.filter(({ dependents }) => dependents.length > 0);
  const dropUnused = facts.kept
    .filter((kept) => !keptInUse.includes(kept))
    .map(({ table }) => sql`DROP VIEW ${physical(table)}`);
  if (!after) return [...(own ? [sql`DROP VIEW ${view}`] : []), ...dropUnused];

  const { columns, relation } = after.version;
  const select = sql`SELECT ${columnList(columns)} FROM ${physical(relation)}`;
  const statements: Sql[] = [];
  if (!own) statements.push(sql`CREATE VIEW ${view} AS ${select}`);
  else if (canReplace(own, columns)) {
    if (own.behind !== relation) statements.push(sql`CREATE OR REPLACE VIEW ${view}${optionsOf(own)} AS ${select}`);
  } else {
    statements.push(
      ...vacate(change, own, facts, after),
      sql`CREATE VIEW ${view}${optionsOf(own)} AS ${select}`,
      ...inheritFrom(own, view, columns),
    );
  }
  return [
    ...statements,
    ...dropUnused,
    ...keptInUse.filter(({ behind }) => behind !== relation).map((kept) => redefine(kept, after)),
    ...(registerComments ? commentStatements(view, before, after) : []),
    ...grantStatements({ change, kept: keptInUse.map(({ table }) => physical(table)), isProd: environment === PROD }),
  ];
}

/** Frees the public name. A view that the user's objects depend on moves into our schema, and they follow it. */
function vacate(change: ViewChange, own: RelationFacts, { kept }: ViewFacts, after: Model): Sql[] {
  const view = identifier(change.schema, change.table);
  if (own.dependents.length === 0) return [sql`DROP VIEW ${view}`];
  const prefix = keptPrefix(change);
  const table = `${prefix}${Math.max(0, ...kept.map((earlier) => Number(earlier.table.slice(prefix.length)))) + 1}`;
  return [
    sql`ALTER VIEW ${view} RENAME TO ${identifier(table)}`,
    sql`ALTER VIEW ${identifier(change.schema, table)} SET SCHEMA ${identifier(DATA_SCHEMA)}`,
    redefine({ ...own, table }, after),
  ];
}

/** Keeps the old columns over the new rows. Those that are gone are ones that nothing uses. */
function redefine(kept: RelationFacts, { version }: Model): Sql {
  const columns = kept.columns.map((column) =>
    version.columns.some((next) => isSameColumn(column, next)) ? identifier(column.name) : typedNull(column),
  );
  return sql`CREATE OR REPLACE VIEW ${physical(kept.table)}${optionsOf(kept)} AS SELECT ${join(columns)} FROM ${physical(version.relation)}`;
}

/** Such as security_barrier, which CREATE OR REPLACE would reset. */
function optionsOf({ options }: RelationFacts): Sql {
  return verbatim(options.length > 0 ? ` WITH (${options.join(', ')})` : '');
}
