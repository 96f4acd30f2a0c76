import { fail } from '../errors.ts';
import { bindModels, type BoundStatement } from './bind.ts';
import { canonicalName } from './names.ts';
import type { Hole, Template } from './template.ts';
import { countLines, identifier } from './text.ts';
import { placeOfIndex, placeOfRow, type Jump } from './tokens.ts';

/** In characters. Models that each embed the next one twice would double at every level. */
const MAX_LENGTH = 200_000;

/** The query of an EMBEDDED model, with those that it embeds already in it. */
export interface Subquery {
  readonly query: Template;
  /** How many times it names a table. */
  readonly references: number;
}

/** Puts the query of each embedded model in place of its name. Its lines keep pointing into its own file. */
export function embedModels(
  statement: BoundStatement,
  subqueryOf: (name: string) => Subquery | undefined,
  isModel: (name: string) => boolean,
): BoundStatement {
  const { template, references } = statement;
  const embedded = references.filter(({ name, isModel }) => isModel && subqueryOf(name));
  if (embedded.length === 0) return statement;
  for (const { name, index, isRead, isSampled, needsAlias, node } of embedded) {
    if (isRead && !isSampled && (needsAlias || node.alias)) continue;
    fail(placeOfIndex(template, index), `${name} is embedded, and has no table`, 'Read it with SELECT … FROM.');
  }

  const bound = bindModels(splice(template, subqueryOf), isModel);
  const expected = embedded.reduce((sum, { name }) => sum - 1 + (subqueryOf(name)?.references ?? 0), references.length);
  if (bound.references.length !== expected) {
    fail(
      template,
      'a CTE here has the name of a table that an embedded model reads, and would take its place',
      'Rename the CTE, or give the table its schema.',
    );
  }
  return bound;
}

function splice(template: Template, subqueryOf: (name: string) => Subquery | undefined): Template {
  const holes: Hole[] = [];
  const jumps: Jump[] = [];
  let [text, row, at, ownRow] = ['', 0, 0, 0];

  /** Copies a part that begins on row `first` of its template. Binding finds the names of models again. */
  function copy(source: Template, from: number, to: number, first: number): number {
    const part = source.text.slice(from, to);
    const [rows, shift] = [countLines(part), text.length - from];
    jumps.push({ row, ...placeOfRow(source, first) });
    for (const jump of source.jumps ?? [])
      if (jump.row > first && jump.row <= first + rows) jumps.push({ ...jump, row: row + jump.row - first });
    for (const hole of source.holes) {
      const isKept = hole.type === 'time' || hole.type === 'name' || 'isThis' in hole;
      if (isKept && hole.start >= from && hole.end <= to)
        holes.push({ ...hole, start: hole.start + shift, end: hole.end + shift });
    }
    text += part;
    row += rows;
    return rows;
  }

  // Binding makes these aliases for tables whose own name is taken, and will number them anew.
  const renamed = (alias: string) => identifier(alias.replace(/^tidemark_(?=\d+$)/, 'embedded_'));
  for (const hole of template.holes) {
    const written = template.text.slice(hole.start, hole.end);
    const subquery = hole.type === 'model' ? subqueryOf(hole.model) : undefined;
    const isQualifier = hole.type === 'qualifier' && qualifiesEmbedded(hole.alias, written, template, subqueryOf);
    if (!subquery && !isQualifier) continue;
    ownRow += copy(template, at, hole.start, ownRow) + countLines(written);
    at = hole.end;
    if (subquery) {
      [text, row] = [`${text}(\n`, row + 1];
      copy(subquery.query, 0, subquery.query.text.length, 0);
      [text, row] = [`${text}\n)`, row + 1];
    }
    if ('alias' in hole && hole.alias) text += `${subquery ? ' AS ' : ''}${renamed(hole.alias)}`;
    if (text.length > MAX_LENGTH) {
      const message = `with its embedded models, this statement is longer than ${MAX_LENGTH} characters`;
      fail(template, message, 'Make one of them a VIEW.');
    }
  }
  copy(template, at, template.text.length, ownRow);
  return { file: template.file, line: template.line, text, holes, jumps };
}

function qualifiesEmbedded(
  alias: string,
  written: string,
  { holes }: Template,
  subqueryOf: (name: string) => Subquery | undefined,
): boolean {
  const isMadeUp = /^tidemark_\d+$/.test(alias);
  const name = canonicalName(written.replace(/\s*\.\s*/g, '.'));
  return holes.some(
    (hole) =>
      hole.type === 'model' && hole.alias === alias && (isMadeUp || hole.model === name) && subqueryOf(hole.model),
  );
}
