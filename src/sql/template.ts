import { foldIdentifier } from './names.ts';
import { countLines, identifier, literal, verbatim, type Sql } from './text.ts';
import { renderTimeMacro, type Times } from './time-macros.ts';
import type { Fragment } from './tokens.ts';

interface Extent {
  readonly start: number;
  readonly end: number;
}

export interface TimeHole extends Extent {
  readonly type: 'time';
  readonly macro: string;
}

export interface ModelHole extends Extent {
  readonly type: 'model';
  readonly model: string;
  readonly alias?: string;
  /** Written as `@this_model`, which in an audit means only the rows of the batch. */
  readonly isThis?: true;
  /** Under TABLESAMPLE, which takes only a table. */
  readonly isSampled?: true;
}

/** The `shop.orders` of `shop.orders.id`, which must follow the table to its alias. */
export interface QualifierHole extends Extent {
  readonly type: 'qualifier';
  readonly alias: string;
}

/** `@RESOLVE_TEMPLATE`: a string or a name made from the name of the model's own table. */
export interface NameHole extends Extent {
  readonly type: 'name';
  readonly model: string;
  readonly pattern: string;
  readonly isTable: boolean;
}

export type Hole = TimeHole | ModelHole | QualifierHole | NameHole;

/**
 * The user's own SQL with its variables filled in. What differs from batch to batch or between environments is
 * marked by holes; the text under them is a stand-in, so the whole parses. Lines are those of the file.
 */
export interface Template extends Fragment {
  readonly holes: readonly Hole[];
}

export interface Bindings {
  readonly times: Times;
  /** Without it, models keep the names that the user wrote. */
  readonly relation?: (hole: ModelHole) => Sql;
  /** The schema and name of the model's own table. Without it, `@RESOLVE_TEMPLATE` has those of the model. */
  readonly ownTable?: readonly string[];
}

export function render({ text, holes }: Template, bindings: Bindings): Sql {
  let [rendered, at] = ['', 0];
  for (const hole of holes) {
    const written = text.slice(hole.start, hole.end);
    const filling = fill(hole, bindings);
    rendered += text.slice(at, hole.start) + (filling ? filling + '\n'.repeat(countLines(written)) : written);
    at = hole.end;
  }
  return verbatim(rendered + text.slice(at));
}

function fill(hole: Hole, { times, relation, ownTable }: Bindings): string | undefined {
  switch (hole.type) {
    case 'time':
      return renderTimeMacro(hole.macro, times);
    case 'model':
      return relation && (hole.alias ? `${relation(hole)} AS ${identifier(hole.alias)}` : relation(hole));
    case 'qualifier':
      return relation && identifier(hole.alias);
    case 'name':
      return ownTable && fillName(hole, ownTable);
  }
}

export function fillName(
  { pattern, isTable }: Pick<NameHole, 'pattern' | 'isTable'>,
  table: readonly string[],
): string {
  const named = pattern.replace(/@\{(schema|table)_name\}/g, (_, part) => table.at(part === 'table' ? -1 : -2) ?? '');
  // A name can only be in the current database.
  if (isTable) return identifier(...named.replace('@{catalog_name}.', '').split('.').map(foldIfQuoted));
  const parts = named.split('@{catalog_name}').map(literal);
  return parts.length > 1 ? `(${parts.join(' || current_database() || ')})` : literal(named);
}

function foldIfQuoted(part: string): string {
  return part.startsWith('"') ? foldIdentifier(part) : part;
}

export function timeMacrosIn(template: Template): string[] {
  return template.holes.flatMap((hole) => (hole.type === 'time' ? [hole.macro] : []));
}

export function modelsIn(template: Template): string[] {
  return template.holes.flatMap((hole) => (hole.type === 'model' ? [hole.model] : []));
}
