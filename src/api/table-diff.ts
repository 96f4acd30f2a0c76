import { keyColumnsOf } from '../diff/join-condition.ts';
import { diffModel, matchModels, SAME_TABLES, tableOf, type ModelOptions } from '../diff/models.ts';
import { parseOperand, type Operand } from '../diff/operands.ts';
import { awaitSides, reportOf, SIDES, unread, type DiffReport, type Sides, type TableDiff } from '../diff/result.ts';
import { diffTables, findNamed, type Table } from '../diff/tables.ts';
import { required, TidemarkError } from '../errors.ts';
import { readConnection, readSnapshot } from '../foreign/connect.ts';
import type { Reader } from '../foreign/dialect.ts';
import { postgresReader } from '../foreign/postgres.ts';
import { environmentName } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { readDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { readJob } from '../state/jobs.ts';
import { readWarehouseState } from '../state/schema.ts';
import { SqlError } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { suggest } from '../words.ts';
import { jobIdIn } from './ids.ts';
import { wholeUpTo } from './limits.ts';
import { pick, select } from './selection.ts';
import type { Session } from './session.ts';

export interface TableDiffOptions extends ModelOptions {
  readonly model?: string;
  /** Selectors. Without these or `model`: every model that the two sides do not serve from the same tables. */
  readonly selectModels?: readonly string[];
}

export async function tableDiff(session: Session, sides: Sides<string>, given: TableDiffOptions): Promise<DiffReport> {
  const options = { ...given, on: given.on?.flatMap(keyColumnsOf) };
  wholeUpTo(10_000, 'limit', options.limit);
  wholeUpTo(300, 'decimals', options.decimals);
  const operands = { source: parseOperand(sides.source), target: parseOperand(sides.target) };
  return readSnapshot(await session.database(), async (tx) => {
    const hasState = (await readWarehouseState(tx)).id !== undefined;
    const { source, target } = await awaitSides(async (side) => (hasState ? graphOf(tx, operands[side]) : undefined));
    if (source && target) return diffGraphs(session, tx, sides, { source, target }, options);
    const diff = await diffWithTable(session, postgresReader(tx), operands, { source, target }, options);
    return reportOf({ ...sides, diffs: [diff], onlyInSource: [], onlyInTarget: [] });
  });
}

/** Undefined for what is neither an environment nor a plan. */
async function graphOf(tx: Transaction, { text, connection, path = [] }: Operand): Promise<Graph | undefined> {
  if (connection !== undefined || path.length > 1) return undefined;
  const job = await readJob(tx, jobIdIn(text));
  if (job?.type === 'plan' && job.phase !== 'awaiting_approval')
    throw new TidemarkError(`${job.id} is ${job.phase}. A plan can be compared while it awaits approval.`);
  const id = job?.type === 'plan' ? job.id : await readDeploymentId(tx, environmentName(text));
  return id === null ? undefined : (await readDeployment(tx, id)).graph;
}

/** A misspelt column must not pass for one that a single side lacks. */
function checkColumns({ on = [], skipColumns = [] }: TableDiffOptions, columns: readonly { name: string }[]): void {
  const unknown = [...on, ...skipColumns].find((name) => !findNamed(columns, name));
  if (unknown === undefined || columns.length === 0) return;
  const names = columns.map(({ name }) => name);
  const hint = suggest(unknown, names) ?? '--on and --skip-columns take the names of columns.';
  throw new TidemarkError(`Neither side has a column ${unknown}. ${hint}`);
}

async function diffGraphs(
  { config }: Session,
  tx: Transaction,
  sides: Sides<string>,
  graphs: Sides<Graph>,
  options: TableDiffOptions,
): Promise<DiffReport> {
  const { model, selectModels = [] } = options;
  const { source, target } = graphs;
  // A selector sees the target's definition, where there is one.
  const all = [...target.models, ...source.models.filter(({ name }) => !target.find(name))];
  const definitions = all.map(({ definition }) => definition);
  const selected = selectModels.length > 0 ? select(config.root, selectModels, definitions) : new Set<string>();
  if (model !== undefined) selected.add(pick(all, model, `${sides.source} or ${sides.target}`).name);
  if (selectModels.length > 0 && selected.size === 0) throw new TidemarkError('The selection matches no model.');

  const { pairs, ...unmatched } = matchModels(graphs, selected.size > 0 ? selected : undefined);
  // A job may skip the same columns whichever models have changed.
  const named = selected.size > 0 ? pairs.flatMap((pair) => [pair.source, pair.target]) : [...source.models, ...all];
  checkColumns(
    options,
    named.flatMap(({ version }) => version.columns),
  );
  const diffs: TableDiff[] = [];
  for (const models of pairs) {
    const diff = await diffModel(tx, graphs, models, options).catch((error: unknown) => {
      const isOfModel = error instanceof SqlError || (error instanceof Error && error.name === 'TidemarkError');
      throw isOfModel ? new TidemarkError(`${models.target.name}: ${error.message}`) : error;
    });
    diffs.push(diff);
  }
  return reportOf({ ...sides, diffs, ...unmatched });
}

/** At least one side is a table, perhaps of another database. */
function diffWithTable(
  { config }: Session,
  warehouse: Reader,
  operands: Sides<Operand>,
  graphs: Sides<Graph | undefined>,
  options: TableDiffOptions,
): Promise<TableDiff> {
  const { model, selectModels = [] } = options;
  const connections = new Set(SIDES.flatMap((side) => operands[side].connection?.toLowerCase() ?? []));

  async function compare(readers: ReadonlyMap<string | undefined, Reader>): Promise<TableDiff> {
    const unopened = [...connections].find((name) => !readers.has(name));
    if (unopened !== undefined) {
      return readConnection(config, unopened, async (reader) => {
        // One --where must read alike on both sides.
        for (const statement of reader.dialect.standardSyntax) await reader.rows(statement);
        return compare(new Map([...readers, [unopened, reader]]));
      });
    }
    const found = await awaitSides(
      async (side) =>
        graphs[side] ??
        findTable(required(readers.get(operands[side].connection?.toLowerCase()), 'reader'), operands[side]),
    );
    if (selectModels.length > 0 || (model === undefined) !== SIDES.every((side) => !graphs[side]))
      throw new TidemarkError('A table is compared with another table, or with one model of an environment or plan.');
    const tables = await awaitSides(async (side) => {
      const operand = found[side];
      if ('reader' in operand) return operand;
      const table = await tableOf(warehouse, pick(operand.models, model ?? '', operands[side].text));
      if (!table) throw new TidemarkError(`The table or view of ${model ?? ''} no longer exists.`);
      return table;
    });
    const { source, target } = tables;
    checkColumns(options, [...source.columns, ...target.columns]);
    const name = model ?? `${operands.source.text}:${operands.target.text}`;
    const isSame = source.reader === target.reader && JSON.stringify(source.path) === JSON.stringify(target.path);
    return isSame ? unread(name, SAME_TABLES, true) : diffTables(warehouse, name, tables, options);
  }
  return compare(new Map([[undefined, warehouse]]));
}

async function findTable(reader: Reader, operand: Operand): Promise<Table> {
  const { text, connection } = operand;
  const path = operand.path && (reader.dialect.name === 'mysql' ? operand.pathAsTyped : operand.path);
  const columns = path && (await reader.columns(path));
  if (path && columns) return { reader, path, columns };
  const isTable = connection !== undefined || (path?.length ?? 0) > 1;
  throw new TidemarkError(`There is no ${isTable ? 'table or view' : 'environment, plan or table'} ${text}.`);
}
