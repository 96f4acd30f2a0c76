import { isSameColumn, type Column } from '../model/definition.ts';
import type { Version } from '../model/model.ts';
import type { ColumnChange } from './plan.ts';

function typeOf({ type, collation }: Column): string {
  return collation ? `${type} COLLATE ${collation}` : type;
}

export function schemaChanges(before: readonly Column[], after: readonly Column[]): ColumnChange[] {
  const old = new Map(before.map((column) => [column.name, column]));
  const kept = new Set(after.map(({ name }) => name));
  return [
    ...after.flatMap((now): ColumnChange[] => {
      const [column, type, was] = [now.name, typeOf(now), old.get(now.name)];
      if (!was) return [{ column, change: 'added', type }];
      return isSameColumn(now, was) ? [] : [{ column, change: 'retyped', type, previousType: typeOf(was) }];
    }),
    ...before
      .filter(({ name }) => !kept.has(name))
      .map((was): ColumnChange => ({ column: was.name, change: 'removed', type: typeOf(was) })),
  ];
}

export function columnChanges(before: Version, after: Version): ColumnChange[] {
  const changes = schemaChanges(before.columns, after.columns);
  if (before.fingerprint.rows !== after.fingerprint.rows) return changes;
  const [hashes, listed] = [new Set(before.fingerprint.columns), new Set(changes.map(({ column }) => column))];
  const changed = after.columns.filter(
    ({ name }, i) => !listed.has(name) && !hashes.has(after.fingerprint.columns[i] ?? ''),
  );
  return [
    ...changes,
    ...changed.map((now): ColumnChange => ({ column: now.name, change: 'changed', type: typeOf(now) })),
  ];
}

export function columnWords(change: ColumnChange): string {
  const what = change.change === 'retyped' ? `retyped from ${change.previousType} to ${change.type}` : change.change;
  return `column ${change.column} ${what}`;
}
