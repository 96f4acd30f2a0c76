import { commonFamily, type Family, type TableColumn } from '../foreign/dialect.ts';
import type { SchemaDiff, Sides } from './result.ts';

/** A column that both sides have, by the source's name for it. */
export interface ColumnPair extends Sides<TableColumn> {
  readonly name: string;
  /** Undefined when the two types have nothing in common but their text. */
  readonly family: Family | undefined;
}

export interface Matching {
  readonly ignoresCase: boolean;
  /** Engines spell types differently, so only a change of family counts. */
  readonly isAcrossEngines: boolean;
}

export function pairColumns(
  { source, target }: Sides<readonly TableColumn[]>,
  { ignoresCase, isAcrossEngines }: Matching,
): { pairs: ColumnPair[]; schema: SchemaDiff } {
  const partners = new Map<TableColumn, TableColumn>();
  const added = new Set(target);
  // Exact names first, since a table may have both "id" and "ID".
  for (const fold of [(name: string) => name, ...(ignoresCase ? [(name: string) => name.toLowerCase()] : [])]) {
    const byName = new Map(Array.from(added, (column) => [fold(column.name), column]));
    for (const column of source.filter((candidate) => !partners.has(candidate))) {
      const partner = byName.get(fold(column.name));
      if (partner && added.delete(partner)) partners.set(column, partner);
    }
  }
  const pairs = source.flatMap((column): ColumnPair[] => {
    const partner = partners.get(column);
    if (!partner) return [];
    const families = [column.family, partner.family];
    // MariaDB's JSON is text.
    const isJson = isAcrossEngines && families.includes('json') && families.includes('text');
    const family = isJson ? 'json' : commonFamily(column.family, partner.family);
    return [{ name: column.name, source: column, target: partner, family }];
  });
  const inTargetOrder = target.filter((column) => !added.has(column));
  const describe = ({ name, type }: TableColumn) => ({ name, type });
  const schema = {
    added: Array.from(added, describe),
    removed: source.filter((column) => !partners.has(column)).map(describe),
    retyped: pairs
      .filter((pair) => (isAcrossEngines ? !areKin(pair) : pair.source.type !== pair.target.type))
      .map((pair) => ({ name: pair.name, source: pair.source.type, target: pair.target.type })),
    reordered: pairs.filter((pair, i) => pair.target !== inTargetOrder[i]).map(({ name }) => name),
  };
  return { pairs, schema };
}

/** Where one engine lacks a type, these stand in for it. */
const STAND_INS: Partial<Record<Family, Family>> = { boolean: 'number', json: 'text', other: 'text' };

function areKin({ source, target }: ColumnPair): boolean {
  return (STAND_INS[source.family] ?? source.family) === (STAND_INS[target.family] ?? target.family);
}

export function isSameSchema({ added, removed, retyped, reordered }: SchemaDiff): boolean {
  return added.length + removed.length + retyped.length + reordered.length === 0;
}
