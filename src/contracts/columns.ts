// A contract's columns, held against what PostgreSQL says at plan time.
import { ProjectError, type Place, type Problems } from '../errors.ts';
import type { Contract, SourceContract } from '../model/contract.ts';
import { placeOfKey, type Column, type Definition } from '../model/definition.ts';
import { splitName } from '../sql/names.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';
import { readColumns } from '../warehouse/catalog.ts';
import type { Transactions } from '../warehouse/database.ts';
import { compareColumns, findUnmetColumns } from '../warehouse/describe.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import { typedNull } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { suggest } from '../words.ts';

/** Throws unless `query`, which has no casts of ours, yields the declared columns. `fresh` names a temporary view. */
export async function holdToContract(tx: Transaction, definition: Definition, query: Sql, fresh: () => Sql) {
  const { name: model, contract, declaredColumns = [], query: origin = definition } = definition;
  const [yielded, declared] = [fresh(), fresh()];
  await tx.run(
    // One by one, so that a type that does not exist is found at its line.
    ...(contract?.columns ?? []).map((column) => ({
      sql: sql`SELECT ${typedNull(column)} WHERE FALSE`,
      origin: column,
    })),
    { sql: sql`CREATE VIEW ${yielded} AS ${query}`, origin },
    sql`CREATE VIEW ${declared} AS SELECT ${join(declaredColumns.map(typedNull))}`,
  );
  const columns = await readColumns(tx, [yielded, declared]);
  const differences = compareColumns(columns.get(declared) ?? [], columns.get(yielded) ?? []);
  const problems = differences.map(({ name, was, now }) => {
    const { file, line } = contract?.columns.find((column) => column.name === name) ?? origin;
    const [fault, hint] = !now
      ? [`does not yield column ${name}`, 'Select it again.']
      : !was
        ? [`yields column ${name} (${now}), which is not declared`, 'Add it to columns, or leave it out.']
        : [
            `yields ${name} as ${now}, not ${was}`,
            `Cast it in the query, as in CAST(… AS ${was}), if nothing is lost.`,
          ];
    return { file, line, message: `${model} breaks its contract: the query ${fault}`, hint };
  });
  if (problems.length > 0) throw new ProjectError(problems);
}

/** The terms that no check reads, and so no compilation has tried. */
function checkTerms(
  contract: Contract,
  columns: readonly Column[],
  placeOf: (key: string) => Place,
  problems: Problems,
) {
  const typeOf = (key: string, name: string) => {
    const type = columns.find((column) => column.name === name)?.type;
    const names = columns.map((column) => column.name);
    if (!type) problems.add(placeOf(key), `${key}: there is no column ${name}`, suggest(name, names));
    return type;
  };
  for (const [name] of contract.units) typeOf('column_units', name);
  const { column } = contract.freshness ?? {};
  const type = column && typeOf('freshness', column);
  if (type && !/^(date|timestamp.* zone)$/.test(type))
    problems.add(placeOf('freshness'), `freshness: ${column} is of type ${type}`, 'Name a date or a timestamp.');
}

export function checkTermColumns(definition: Definition, columns: readonly Column[], problems: Problems): void {
  if (definition.contract) checkTerms(definition.contract, columns, (key) => placeOfKey(definition, key), problems);
}

/** Each of them once. */
export function sourceContractsIn(definitions: Iterable<Definition>): SourceContract[] {
  const all = Array.from(definitions).flatMap(({ sourceContracts = [] }) => sourceContracts);
  return [...new Map(all.map((source) => [source.name, source])).values()];
}

export async function checkSourceContracts(
  database: Transactions,
  definitions: Iterable<Definition>,
  sources: ReadonlyMap<string, readonly Column[]>,
  problems: Problems,
) {
  for (const { name, contract } of sourceContractsIn(definitions)) {
    const columns = sources.get(name);
    // Whatever reads a source that is missing has reported it.
    if (!columns) continue;
    checkTerms(contract, columns, () => contract, problems);
    if (!contract.isEnforced) continue;
    try {
      const table = identifier(...(splitName(name) ?? [name]));
      for (const unmet of await database.read((tx) => findUnmetColumns(tx, table, contract.columns))) {
        problems.add(
          contract.columns.find((column) => column.name === unmet.name) ?? contract,
          `source ${name} breaks its contract: ${unmet.fault}`,
          'Have its producer restore the column, or change the contract.',
        );
      }
    } catch (error) {
      if (!(error instanceof SqlError) || isTransient(error)) throw error;
      problems.add(contract, `the contract of ${name} cannot be checked: ${error.reported.message}`);
    }
  }
}
