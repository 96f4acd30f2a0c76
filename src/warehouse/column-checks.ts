import { checkTermColumns } from '../contracts/columns.ts';
import type { Problems } from '../errors.ts';
import { placeOfKey, type Column, type Definition } from '../model/definition.ts';
import { timeColumnFault } from './time-column.ts';

/** The relations that stand for models while they are compiled. */
export const STAND_IN_PREFIX = 'tidemark_compiled_';

/** Holds a model's header against the columns that its query turned out to have. */
export function checkColumns(definition: Definition, columns: readonly Column[], problems: Problems): void {
  const { kind, schedule, metadata } = definition;
  const fault = kind.name === 'INCREMENTAL_BY_TIME_RANGE' && timeColumnFault(kind, schedule, columns);
  if (fault) problems.add(placeOfKey(definition, 'kind'), ...fault);
  for (const name of metadata.indexes.flat().filter((indexed) => !columns.some((column) => column.name === indexed))) {
    problems.add(
      placeOfKey(definition, 'indexes'),
      `there is no column ${name} to index`,
      `The columns are ${columns.map((column) => column.name).join(', ')}.`,
    );
  }
  checkTermColumns(definition, columns, problems);
  for (const { name } of columns.filter(({ type }) => type.includes(STAND_IN_PREFIX))) {
    problems.add(
      definition.query ?? definition,
      `column ${name} holds a whole row of another model`,
      'Select its columns, or wrap it in to_jsonb().',
    );
  }
}
