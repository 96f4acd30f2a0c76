import { hasSqlDetails, loadModule, parseSync, type Node } from 'libpg-query';
import { fail, messageOf } from '../errors.ts';
import { remembering } from '../remember.ts';
import { syntaxRemedy } from './foreign.ts';
import type { Template, TimeHole } from './template.ts';
import { placeOfCodePoint, type Fragment } from './tokens.ts';

await loadModule();

/** In levels of the parse tree; a subquery takes about five. Past it, recursive walks would overflow the stack. */
const MAX_DEPTH = 1500;

const TOO_DEEP = 'this statement is nested too deeply';
const TOO_DEEP_HINT = `The limit is ${MAX_DEPTH} levels of the parse tree, about 250 nested subqueries or 700 chained operators. Split it into CTEs or models.`;

/** The expressions of audits come again in model after model. */
const remember = remembering<Node>(1000);
const SHORT = 200;

/** Parses one statement with PostgreSQL's own parser. The tree may be shared, and is never to be changed. */
export function parseStatement(fragment: Fragment): Node {
  return fragment.text.length <= SHORT ? remember(fragment.text, () => parse(fragment)) : parse(fragment);
}

function parse(fragment: Fragment): Node {
  if (fragment.text === '') fail(fragment, 'expected a SQL statement');
  let statement: Node | undefined;
  let count: number;
  try {
    const { stmts = [] } = parseSync(fragment.text);
    [statement, count] = [stmts[0]?.stmt, stmts.length];
  } catch (error) {
    if (/stack depth|memory exhausted/.test(messageOf(error))) fail(fragment, TOO_DEEP, TOO_DEEP_HINT);
    const codePoint = hasSqlDetails(error) ? (error.sqlDetails?.cursorPosition ?? 0) : 0;
    const place = placeOfCodePoint(fragment, codePoint);
    fail(place, messageOf(error), syntaxRemedy(fragment, place) ?? 'Models are written in the SQL of PostgreSQL.');
  }
  if (!statement) fail(fragment, 'expected a SQL statement');
  if (count > 1) fail(fragment, 'expected one SQL statement', 'Remove the semicolon that a macro puts here.');
  // Each level takes at least half a character, so short text needs no measuring.
  if (fragment.text.length > MAX_DEPTH / 2 && isDeeperThan(statement, MAX_DEPTH))
    fail(fragment, TOO_DEEP, TOO_DEEP_HINT);
  return statement;
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(child, levels - 1));
}

/** Turns the tree's locations, which count UTF-8 bytes, into indexes of the text. */
export function locationsIn(text: string): (location: number | undefined) => number {
  if (Buffer.byteLength(text) === text.length) return (location = 0) => location;
  const indexes = new Uint32Array(Buffer.byteLength(text) + 1);
  let [byte, index] = [0, 0];
  for (const character of text) {
    byte += Buffer.byteLength(character);
    index += character.length;
    indexes[byte] = index;
  }
  return (location = 0) => indexes[location] ?? 0;
}

/** Finds the time macro for which the constant at one of the tree's locations stands in. */
export function timeHolesIn({ text, holes }: Template): (location: number | undefined) => TimeHole | undefined {
  const [indexOf, macros] = [locationsIn(text), holes.filter((hole) => hole.type === 'time')];
  return (location) => {
    const at = indexOf(location);
    return macros.find(({ start, end }) => start <= at && at < end);
  };
}
