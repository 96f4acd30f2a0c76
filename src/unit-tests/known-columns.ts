import { Problems, type Place } from '../errors.ts';
import type { Column, Definition } from '../model/definition.ts';
import type { Shape } from '../model/model.ts';
import type { Project } from '../project/load.ts';
import { bindModels } from '../sql/bind.ts';
import type { Template } from '../sql/template.ts';
import { readColumns } from '../warehouse/catalog.ts';
import { compileModels } from '../warehouse/compile.ts';
import type { Database } from '../warehouse/database.ts';
import { seedShape } from '../warehouse/seed-shape.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { selectList } from './select-list.ts';
import { tableKey } from './table-key.ts';
import type { Types } from './types.ts';

export interface KnownTable {
  /** A column without a type takes it from its values. */
  readonly columns: readonly (Pick<Column, 'name'> & Partial<Column>)[];
  /** It has no other columns. */
  readonly isComplete: boolean;
}

export interface ColumnFinder {
  readonly database: Database;
  readonly types: Types;
  readonly project: Project;
  /** The models' columns, where a plan has compiled them already. */
  readonly compiled?: ReadonlyMap<string, Shape>;
}

/** All that can be learnt about these tables' columns, on a database that may hold none of them. */
export async function findColumns(finder: ColumnFinder, tables: Iterable<string>): Promise<Map<string, KnownTable>> {
  const { database, project, types } = finder;
  const models = new Map(Array.from(project.definitions.values(), (model) => [model.name, model]));
  const externals = new Map(project.externalModels.map((external) => [tableKey(external.name), external]));
  const shapes = new Map(finder.compiled);
  const problems = new Problems();
  const spell = async (columns: readonly Column[], place: Place) => {
    const spelled: Column[] = [];
    for (const { name, type } of columns) spelled.push({ name, type: await types.spell({ ...place, text: type }) });
    return spelled;
  };

  const needed = new Set(tables);
  for (const name of needed) {
    const model = models.get(name);
    if (!model || shapes.has(name)) continue;
    const { kind, declaredColumns } = model;
    // A parent that does not compile is for a plan to report. Here it only leaves its types unknown.
    const columns = await problems.attemptAsync(
      declaredColumns
        ? spell(declaredColumns, model)
        : kind.name === 'SEED'
          ? database.read(async (tx) => (await seedShape(tx, project.config.root, model, kind)).columns)
          : Promise.resolve(undefined),
    );
    if (columns) shapes.set(name, { columns });
    else for (const table of tablesOf(model)) needed.add(table);
  }

  // A bare name is looked up as written, along the search path.
  const written = new Map(
    [...models.values()].flatMap(({ sources }) => sources.map(({ name }) => [tableKey(name), name])),
  );
  const sources = [...needed].flatMap((key) => (models.has(key) ? [] : (written.get(key) ?? [])));
  const actual = await database.read((tx) => readColumns(tx, sources));
  for (const name of sources) {
    const external = externals.get(tableKey(name));
    const columns =
      actual.get(name) ?? (external?.columns.length ? await spell(external.columns, external) : undefined);
    if (columns) shapes.set(tableKey(name), { columns });
  }

  const open = [...models.values()].filter(({ name, query }) => query && needed.has(name) && !shapes.has(name));
  const candidates = open.map((model) => ({ definition: withSourcesAsParents(model) }));
  const all = await compileModels(database, project.config.root, candidates, problems, { known: shapes });
  const known = new Map(
    Array.from(all, ([name, { columns }]): [string, KnownTable] => [name, { columns, isComplete: true }]),
  );
  for (const { name, query } of open) {
    if (!query || known.has(name)) continue;
    const columns: KnownTable['columns'][number][] = [];
    for (const { name: column, cast } of selectList(query)) {
      const type = cast && (await problems.attemptAsync(types.spell({ ...query, text: cast })));
      columns.push({ name: column, type });
    }
    known.set(name, { columns, isComplete: false });
  }
  return known;
}

function tablesOf({ parents, sources }: Definition): string[] {
  return [...parents, ...sources.map(({ name }) => tableKey(name))];
}

/** So that it compiles against the sources' columns alone. */
function withSourcesAsParents(model: Definition): Definition {
  const dependencies = tablesOf(model);
  const bind = (template: Template) =>
    model.sources.length === 0
      ? template
      : bindModels(template, (name) => name === model.name || dependencies.includes(name)).template;
  const [query, preStatements] = [model.query && bind(model.query), model.preStatements.map(bind)];
  return { ...model, query, preStatements, dependencies, checks: [] };
}

/** The clause that declares each table's primary key. */
export type Keys = ReadonlyMap<string, string>;

export async function readKeys(tx: Transaction, tables: readonly string[]): Promise<Keys> {
  const rows = await tx.rows<{ name: string; key: string }>(
    `SELECT name, pg_get_constraintdef(oid) AS key
     FROM unnest($1::text[]) AS name JOIN pg_constraint ON conrelid = to_regclass(name) AND contype = 'p'`,
    [tables],
  );
  return new Map(rows.map(({ name, key }) => [name, key]));
}
