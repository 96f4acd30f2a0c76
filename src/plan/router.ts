// The view that readers of a model with eras see.
import type { Column } from '../model/definition.ts';
import type { Fingerprint } from '../model/fingerprint.ts';
import { hashOf } from '../model/hash.ts';
import { incrementsOf } from '../model/kind.ts';
import type { Era, Model, Version } from '../model/model.ts';
import { widened } from './common-type.ts';
import { relationName } from './relation-names.ts';

/** What readers know a model by. */
export type Face = Pick<Version, 'columns' | 'fingerprint'>;

/**
 * The new columns, each wide enough for what the older tables hold in it. `replaced` is the logic that has served all
 * of the time which the model takes over.
 */
export function faceOver({ definition, version }: Model, before: Face, replaced: Face, older: readonly Column[]): Face {
  const { onAdditiveChange, onDestructiveChange } = incrementsOf(definition.kind);
  const isIn = (columns: readonly Column[], { name }: Column) => columns.some((column) => column.name === name);
  const columns = [
    ...version.columns.filter((column) => onAdditiveChange !== 'ignore' || isIn(before.columns, column)),
    ...before.columns.filter((column) => onDestructiveChange === 'ignore' && !isIn(version.columns, column)),
  ].map((column) => widened(column, older));
  return { columns, fingerprint: joinedHashes(before, replaced, version, columns) };
}

/** A hash stays as it is where the new logic agrees with the one it replaces, so a reader of only such columns keeps its table. */
function joinedHashes(before: Face, replaced: Face, after: Face, columns: readonly Column[]): Fingerprint {
  const join = (hashIn: (face: Face) => string | undefined) =>
    (hashIn(replaced) === hashIn(after) && hashIn(before)) || hashOf(hashIn(before), hashIn(after));
  return {
    own: after.fingerprint.own,
    rows: join(({ fingerprint }) => fingerprint.rows),
    columns: columns.map(({ name }) =>
      join((face) => face.fingerprint.columns[face.columns.findIndex((column) => column.name === name)]),
    ),
    data: hashOf(before.fingerprint.data, after.fingerprint.data),
  };
}

/** `model` has the whole model's start, and the last of the eras is its table. */
export function routerOver({ name, definition, version }: Model, eras: readonly Era[], face: Face): Model {
  const { lineage, continues, ...shared } = version;
  const positions = face.columns.map((shown) => version.columns.findIndex((column) => column.name === shown.name));
  return {
    name,
    definition,
    version: {
      ...shared,
      ...face,
      lineage: { ...lineage, columns: positions.map((position) => lineage.columns[position] ?? []) },
      eras,
      epoch:
        eras.length > 1
          ? hashOf(
              version.epoch,
              eras.map(({ from }) => from),
            )
          : version.epoch,
      relation: relationName(definition, hashOf(eras, face.columns)),
    },
  };
}
