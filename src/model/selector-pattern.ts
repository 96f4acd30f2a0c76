import { foldIdentifier } from '../sql/names.ts';

/** The literal pieces between a pattern's stars. A pattern without a star is one piece. */
export type Pattern = readonly string[];

/** A quoted run, a star, a dot, or what lies between them. A doubled quote shows as two quoted runs side by side. */
const PIECE = /"[^"]*"|[*.]|[^"*.]+/g;

function readPattern(pieces: readonly string[], fold: (bare: string) => string): Pattern {
  const pattern: string[] = [];
  let literal = '';
  pieces.forEach((piece, i) => {
    if (piece === '*') {
      pattern.push(literal);
      literal = '';
    } else if (piece.startsWith('"')) literal += (pieces[i - 1]?.startsWith('"') ? '"' : '') + piece.slice(1, -1);
    else literal += fold(piece);
  });
  return [...pattern, literal];
}

/** Over `schema.table`, folded as PostgreSQL folds names. A database in front is left out. */
export function namePattern(written: string): Pattern {
  const pieces = written.match(PIECE) ?? ([] as string[]);
  const hasDatabase = pieces.filter((piece) => piece === '.').length === 2;
  return readPattern(hasDatabase ? pieces.slice(pieces.indexOf('.') + 1) : pieces, foldIdentifier);
}

export function textPattern(written: string): Pattern {
  return readPattern(written.match(PIECE) ?? [], (bare) => bare);
}

/** Taking each piece at its first chance is enough, so nothing is ever tried twice. */
export function matches([first = '', ...rest]: Pattern, text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}
