// Why a model changes, apart from its own definition.
import { areSameColumns } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model, Version } from '../model/model.ts';
import { displayName } from '../sql/names.ts';
import { listSome } from '../words.ts';
import { columnChanges, columnWords, schemaChanges } from './column-changes.ts';

export function parentCauses(before: Model, after: Model, deployed: Graph, target: Graph): string[] {
  const kept = after.definition.parents.filter((name) => before.definition.parents.includes(name));
  const moved = kept.filter(
    (name) => deployed.get(name).version.fingerprint.rows !== target.get(name).version.fingerprint.rows,
  );
  const extentOf = ({ definition, version }: Model) => String([version.start, definition.schedule.end]);
  const resized = kept.filter((name) => extentOf(deployed.get(name)) !== extentOf(target.get(name)));
  const byColumn = kept
    .filter((name) => !moved.includes(name))
    .flatMap((name) => {
      const [old, next] = [deployed.get(name).version, target.get(name).version];
      if (old.fingerprint.data === next.fingerprint.data) return [];
      const read = new Set([before, after].flatMap(({ version }) => version.reads[name] ?? []));
      const changes = columnChanges(old, next).filter(({ column }) => read.has(column));
      if (changes.length === 0)
        return read.size === next.columns.length && isReordered(old, next)
          ? [`reads all of ${name}, whose columns moved`]
          : [];
      return changes.map(
        ({ column, change }) =>
          `reads ${name}.${displayName(column)}, which ${change === 'changed' ? 'changed' : `was ${change}`}`,
      );
    });
  return [
    ...(moved.length > 0 ? [`reads ${listSome(moved)}, which changed`] : []),
    ...(resized.length > 0 ? [`reads ${listSome(resized)}, whose start or end moved`] : []),
    ...byColumn,
    ...(kept.length < Math.max(before.definition.parents.length, after.definition.parents.length)
      ? ['parents changed']
      : []),
  ];
}

function isReordered(before: Version, after: Version): boolean {
  return after.columns.some(({ name }, i) => before.columns[i]?.name !== name);
}

export function outsideCauses(before: Version, after: Version): string[] {
  const [sources, functions] = [new Map(before.surroundings.sources), new Map(before.surroundings.functions)];
  const read = new Set([before, after].flatMap(({ lineage }) => lineage.inputs.map((path) => path.join('\0'))));
  const called = new Set(before.surroundings.calls.map((path) => displayName(...path)));
  return [
    ...after.surroundings.sources.flatMap(([name, columns]) => {
      const old = sources.get(name) ?? columns;
      if (areSameColumns(old, columns)) return [];
      const changes = schemaChanges(old, columns).filter(({ column }) => read.has(`${name}\0${column}`));
      return [`source ${name} changed${changes.length > 0 ? ` (${listSome(changes.map(columnWords))})` : ''}`];
    }),
    ...after.surroundings.functions
      .filter(([name, digest]) => called.has(name) && functions.get(name) !== digest)
      .map(([name]) => `function ${name} changed`),
  ];
}
