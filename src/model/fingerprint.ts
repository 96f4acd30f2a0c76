import { parseStatement } from '../sql/parse.ts';
import { timeMacrosIn, type Template } from '../sql/template.ts';
import { canonicalTree, findAll, nameParts } from '../sql/tree.ts';
import { statementsOf, type Definition } from './definition.ts';
import { hashOf } from './hash.ts';
import type { Model, Shape, Surroundings } from './model.ts';

export interface Fingerprint {
  /** The definition alone, without its metadata, parents or sources. */
  readonly own: string;
  /** Everything that decides the model's rows and columns. Models that agree on it share a table. */
  readonly data: string;
}

export function statementDigest(template: Template): string {
  return hashOf(canonicalTree(parseStatement(template)), timeMacrosIn(template));
}

/** The parts of a definition that affect its data, each under the words that a plan uses for it. */
export function dataTraits(definition: Definition, { seedRows }: Shape): Record<string, unknown> {
  const { kind, query, schedule } = definition;
  const timeRange = kind.name === 'INCREMENTAL_BY_TIME_RANGE' ? kind : undefined;
  return {
    kind: kind.name,
    query: query && statementDigest(query),
    'seed data': seedRows,
    'time column': timeRange && [timeRange.timeColumn, timeRange.timeFormat],
    'interval unit': timeRange && schedule.unit,
    'pre-statements': definition.preStatements.map(statementDigest),
    'post-statements': definition.postStatements.map(statementDigest),
    'session properties': definition.settings,
    'declared columns': definition.declaredColumns,
    stamp: definition.stamp,
  };
}

export function fingerprint(
  definition: Definition,
  shape: Shape,
  surroundings: Surroundings,
  parents: readonly Model[],
): Fingerprint {
  const own = hashOf(definition.name, dataTraits(definition, shape));
  // A column that a source gains matters only if the model names it or it shows in the model's own columns.
  const references = statementsOf(definition).flatMap((template) => findAll(parseStatement(template), 'ColumnRef'));
  const named = new Set(references.flatMap(({ fields }) => nameParts(fields)));
  const sourceColumns = surroundings.sources.map(([, columns]) => columns.filter(({ name }) => named.has(name)));
  const parentData = parents.map(({ version }) => version.fingerprint.data);
  return { own, data: hashOf(own, shape.columns, sourceColumns, parentData) };
}
