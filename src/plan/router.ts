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

/** The new columns, each wide enough for what the older tables hold in it. */
export function faceOver({ definition, version }: Model, before: Face, older: readonly Column[]): Face {
  const { onAdditiveChange, onDestructiveChange } = incrementsOf(definition.kind);
  const isIn = (columns: readonly Column[], { name }: Column) => columns.some((column) => column.name === name);
  const columns = [
    ...version.columns.filter((column) => onAdditiveChange !== 'ignore' || isIn(before.columns, column)),
    ...before.columns.filter((column) => onDestructiveChange === 'ignore' && !isIn(version.columns, column)),
  ].map((column) => widened(column, older));
  return { columns, fingerprint: joinedHashes(before, version, columns) };
}

/** A hash stays as it is where both sides agree, so a reader of nothing but such columns keeps its table. */
function joinedHashes(before: Face, after: Face, columns: readonly Column[]): Fingerprint {
  const join = (old: string | undefined, next: string | undefined) => (old === next && next) || hashOf(old, next);
  const hashIn = (face: Face, name: string) =>
    face.fingerprint.columns[face.columns.findIndex((column) => column.name === name)];
  const [old, next] = [before.fingerprint, after.fingerprint];
  return {
    own: next.own,
    rows: join(old.rows, next.rows),
    columns: columns.map(({ name }) => join(hashIn(before, name), hashIn(after, name))),
    data: hashOf(old.data, next.data),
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
