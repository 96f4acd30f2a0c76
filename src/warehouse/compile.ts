import { holdToContract } from '../contracts/columns.ts';
import { fail, required, type Problems } from '../errors.ts';
import { groupBy } from '../groups.ts';
import { placeOfKey, readsItself, type Column, type Definition } from '../model/definition.ts';
import type { SeedKind } from '../model/kind.ts';
import type { Shape } from '../model/model.ts';
import type { Candidate } from '../plan/versions.ts';
import { compilableCheck } from '../quality/check-sql.ts';
import { missingNameRemedy } from '../sql/foreign.ts';
import type { Bindings } from '../sql/template.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';
import { SAMPLE_TIMES } from '../sql/time-macros.ts';
import { readColumns } from './catalog.ts';
import { checkColumns, STAND_IN_PREFIX } from './column-checks.ts';
import type { Transactions } from './database.ts';
import { declarationIn } from './declarations.ts';
import { refuseMidnightBounds } from './midnight-bounds.ts';
import { isTransient, SqlError } from './errors.ts';
import { columnDefinitions, sessionSettings, shapeSql, typedNull, uncastSql } from './relations.ts';
import { seedShape } from './seed-shape.ts';
import { bindItself } from './self-reading.ts';
import type { Statement, Transaction } from './transaction.ts';

/** By model, the columns that its readers see, where those are not its query's. */
type Faces = ReadonlyMap<string, readonly Column[]>;

/** Each temporary view holds locks until the rollback, and the server has room for only so many. */
const MODELS_PER_TRANSACTION = 200;

/**
 * Has PostgreSQL compile each changed model against the columns that its parents will have, in transactions that are
 * rolled back. That gives exact types and the server's own errors. Below a model that fails, nothing is compiled.
 */
export async function compileModels(
  database: Transactions,
  root: string,
  candidates: readonly Pick<Candidate, 'definition' | 'unchanged'>[],
  problems: Problems,
  { known, faces = new Map() }: { readonly known?: ReadonlyMap<string, Shape>; readonly faces?: Faces } = {},
): Promise<Map<string, Shape>> {
  const shapes = new Map(known);
  for (const { unchanged } of candidates) if (unchanged) shapes.set(unchanged.name, unchanged.version);
  const changed = candidates.filter(({ unchanged }) => !unchanged).map(({ definition }) => definition);

  for (let first = 0; first < changed.length; first += MODELS_PER_TRANSACTION) {
    const definitions = changed.slice(first, first + MODELS_PER_TRANSACTION);
    await database.transaction((tx) => new Compiler(tx, root, shapes, problems, faces).compile(definitions), {
      isTrial: true,
    });
  }
  for (const definition of changed) {
    const columns = shapes.get(definition.name)?.columns;
    if (columns) checkColumns(definition, columns, problems);
  }
  return shapes;
}

class Compiler {
  /** The temporary relation that stands for each model. */
  readonly #standIns = new Map<string, Sql>();
  #count = 0;

  constructor(
    private readonly tx: Transaction,
    private readonly root: string,
    private readonly shapes: Map<string, Shape>,
    private readonly problems: Problems,
    private readonly faces: Faces,
  ) {}

  async compile(definitions: readonly Definition[]): Promise<void> {
    await this.tx.run(sql`SET LOCAL lock_timeout = '30s'`);
    const compiled = new Map<string, Omit<Shape, 'columns'>>();
    for (const definition of definitions) {
      if (!definition.dependencies.every((name) => this.#standIns.has(name) || this.shapes.has(name))) continue;
      for (const name of definition.dependencies.filter((parent) => !this.#standIns.has(parent))) {
        await this.stub(name, this.faces.get(name) ?? required(this.shapes.get(name), name).columns);
      }
      const { kind, name } = definition;
      const traits = await this.attempt(definition, () =>
        kind.name === 'SEED' ? this.compileSeed(definition, kind) : this.compileQuery(definition),
      );
      if (traits && this.faces.has(name))
        this.shapes.set(name, { columns: await this.columnsOf(this.standIn(name)), ...traits });
      else if (traits) compiled.set(name, traits);
      if (!compiled.has(name)) this.#standIns.delete(name);
    }
    const columns = await readColumns(
      this.tx,
      Array.from(compiled.keys(), (name) => this.standIn(name)),
    );
    for (const [name, traits] of compiled)
      this.shapes.set(name, { columns: required(columns.get(this.standIn(name)), name), ...traits });
  }

  private async attempt<T>(definition: Definition, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (error instanceof SqlError && !isTransient(error)) {
        const { message, hint = hintFor(error) } = error.reported;
        this.problems.add(error.place ?? definition, message, missingNameRemedy(message) ?? hint);
      } else this.problems.absorb(error);
      await this.tx.run(sql`ROLLBACK TO model`);
      return undefined;
    }
  }

  private async compileQuery(definition: Definition): Promise<Omit<Shape, 'columns'>> {
    const { name, query, declaredColumns } = definition;
    const view = this.claim(name);
    const { bindings, samples } = this.bindings();
    if (readsItself(definition)) await this.tx.run(sql`SAVEPOINT model`);
    const reading = readsItself(definition) ? await bindItself(this.tx, definition, bindings) : bindings;
    const create = {
      sql: sql`CREATE VIEW ${view} AS ${shapeSql(definition, reading)}`,
      origin: query ?? definition.asset?.shape,
    };
    const checks = this.checksOf(definition, bindings);
    const declarations = [
      ...sessionSettings(definition),
      ...definition.preStatements.flatMap((statement) => declarationIn(statement, definition, bindings)),
    ];
    const uncast = definition.contract?.isEnforced && uncastSql(definition, reading);
    const setUp = [sql`SAVEPOINT model`, ...declarations, ...samples()];
    try {
      if (uncast) {
        await this.tx.run(...setUp);
        await holdToContract(this.tx, definition, uncast, () => this.fresh());
      }
      await this.tx.run(...(uncast ? [] : setUp), create, ...checks);
    } catch (error) {
      if (definition.preStatements.length === 0 || !(error instanceof SqlError) || !MISSING_OBJECT.test(error.code))
        throw error;
      if (!declaredColumns) {
        fail(
          error.place ?? definition,
          error.reported.message,
          'If a pre-statement makes it, declare the columns of this model, and it will be checked when it runs.',
        );
      }
      await this.tx.run(sql`ROLLBACK TO model`);
      await this.stub(name, declaredColumns);
      return { isUnchecked: true };
    }
    await refuseMidnightBounds(this.tx, definition, bindings, () => this.fresh());
    if (declarations.length > 0) {
      // The next model must not see what these declared.
      const columns = await this.columnsOf(view);
      await this.tx.run(sql`ROLLBACK TO model`);
      await this.stub(name, columns);
    }
    return {};
  }

  private async compileSeed(definition: Definition, kind: SeedKind): Promise<Omit<Shape, 'columns'>> {
    await this.tx.run(sql`SAVEPOINT model`);
    const table = this.claim(definition.name);
    const create = (columns: readonly Column[]) =>
      this.tx.run({
        sql: sql`CREATE TABLE ${table} (${columnDefinitions(columns)})`,
        origin: placeOfKey(definition, 'columns'),
      });
    if (definition.declaredColumns) await create(definition.declaredColumns);
    const declared = definition.declaredColumns && { table, columns: await this.columnsOf(table) };
    const { columns, ...traits } = await seedShape(this.tx, this.root, definition, kind, declared);
    if (!declared) await create(columns);
    const { bindings, samples } = this.bindings();
    const checks = this.checksOf(definition, bindings);
    await this.tx.run(...samples(), ...checks);
    return traits;
  }

  private checksOf(definition: Definition, bindings: Bindings): Statement[] {
    const scope = { table: this.standIn(definition.name), alias: definition.table, bindings };
    return definition.checks.length === 0
      ? []
      : groupByPlace(definition.checks.map((check) => compilableCheck(check, scope))).map(({ queries, origin }) => ({
          sql: sql`CREATE VIEW ${this.fresh()} AS SELECT ${join(
            queries.map((query) => sql`EXISTS (${query})`),
            ' AND ',
          )}`,
          origin,
        }));
  }

  /** `samples` gives the tables that what has been rendered needs, since TABLESAMPLE takes no view. */
  private bindings(): { bindings: Required<Bindings>; samples: () => Sql[] } {
    const samples: Sql[] = [];
    const relation: Bindings['relation'] = ({ model, isSampled }) => {
      if (!isSampled) return this.standIn(model);
      const table = this.fresh();
      samples.push(sql`CREATE TABLE ${table} (LIKE ${this.standIn(model)})`);
      return table;
    };
    return {
      bindings: { times: SAMPLE_TIMES, relation, ownTable: ['pg_temp', `${STAND_IN_PREFIX}${this.#count++}`] },
      samples: () => samples,
    };
  }

  private async stub(name: string, columns: readonly Column[]): Promise<void> {
    await this.tx.run(sql`CREATE VIEW ${this.claim(name)} AS SELECT ${join(columns.map(typedNull))}`);
  }

  private async columnsOf(relation: Sql): Promise<Column[]> {
    return required((await readColumns(this.tx, [relation])).get(relation), relation);
  }

  private fresh(): Sql {
    return identifier('pg_temp', `${STAND_IN_PREFIX}${this.#count++}`);
  }

  private claim(name: string): Sql {
    this.#standIns.set(name, this.fresh());
    return this.standIn(name);
  }

  private standIn(name: string): Sql {
    return required(this.#standIns.get(name), `stand-in for ${name}`);
  }
}

/** One view for the checks of each line, since making a view costs more than compiling them. */
function groupByPlace(checks: readonly Required<Statement>[]) {
  const groups = groupBy(checks, ({ origin }) => `${origin.file}:${origin.line}`).values();
  return Array.from(groups, (group) => ({ queries: group.map((check) => check.sql), origin: group[0].origin }));
}

const MISSING_OBJECT = /^(42P01|42883|42704|3F000)$/;

function hintFor({ code }: SqlError): string | undefined {
  if (code === '42P01' || code === '3F000')
    return 'Add a model of this name, or load the source table before planning.';
  return code === '42701' ? 'Give each column its own name with AS.' : undefined;
}
