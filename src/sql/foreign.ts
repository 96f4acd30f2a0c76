import type { Place } from '../errors.ts';
import { FOREIGN_FUNCTIONS, FOREIGN_TYPES } from './foreign-names.ts';
import { placeOfRow, tokenize, type Fragment, type Token } from './tokens.ts';

/** Something written for another engine. */
export interface Foreignism extends Place {
  readonly what: string;
  readonly remedy: string;
  /** A type or a function, which PostgreSQL takes if the database has one of this name. */
  readonly name?: string;
}

type Found = Pick<Foreignism, 'what' | 'remedy' | 'name'>;

const AFTER_A_LIST = /^(from|where|having|order|group|limit|window|union|except|intersect|select|[)\];]|)$/;
const UNITS = /^(second|minute|hour|day|week|month|quarter|year)s?$/;

/** A guess from tokens alone: it explains an error, and never makes one. */
export function findForeignSql({
  file,
  tokens,
}: {
  readonly file: string;
  readonly tokens: readonly Token[];
}): Foreignism[] {
  const words = tokens.map(({ text }) => text.toLowerCase());
  return tokens.flatMap((token, i) => {
    const word = (offset: number) => words[i + offset] ?? '';
    const found = foreignSyntax(word) ?? foreignName(word);
    return found ? [{ file, line: token.line, ...found }] : [];
  });
}

function foreignSyntax(word: (offset: number) => string): Found | undefined {
  const [before, here, next] = [word(-1), word(0), word(1)];
  const found = (what: string, remedy: string) => ({ what, remedy });
  // GRANT INSERT, SELECT ON …
  if (here === ',' && AFTER_A_LIST.test(next) && !/^(on|,)$/.test(word(2)))
    return found('a trailing comma', `Remove the comma before ${next.toUpperCase() || 'the end'}.`);
  if (here === 'qualify' && before !== 'as' && before !== '.' && word(2) !== '' && next !== ',')
    return found('QUALIFY', 'Compute the window function in a subquery and filter outside it, or use DISTINCT ON.');
  if (here === '*' && /^(except|exclude|replace)$/.test(next) && /^(select|distinct|[,.])$/.test(before))
    return found(`* ${next.toUpperCase()}`, 'List the columns, or write @STAR(table, exclude := [column]).');
  if (here === 'by' && next === 'all' && !/^\w/.test(word(2).replace(/^(order|having|limit|union)$/, '')))
    return found(`${before.toUpperCase()} BY ALL`, 'List the columns, or their positions: BY 1, 2.');
  if (here === '`' && word(-2) !== '`') return found('backticks', 'Quote a name with double quotes: "name".');
  if (here === '=' && next === '=') return found('==', 'Write =.');
  if (here === '[' && /^(select|in|[,(=])$/.test(before))
    return found('a list in square brackets', 'Write ARRAY[1, 2], or after IN, (1, 2).');
  if (here === 'interval' && /^\d+$/.test(next) && UNITS.test(word(2)))
    return found('an interval without quotes', `Write INTERVAL '${next} ${word(2)}'.`);
  if (here === 'top' && before === 'select' && /^\d+$/.test(next)) return found('TOP', `End with LIMIT ${next}.`);
  if (here === 'ignore' && next === 'nulls')
    return found('IGNORE NULLS', 'Use an aggregate with FILTER (WHERE value IS NOT NULL).');
  if (/^(rlike|regexp)$/.test(here) && next.startsWith("'"))
    return found(here.toUpperCase(), "Write text ~ 'pattern'.");
  if (/^(try|safe)_cast$/.test(here) && next === '(') return found(here.toUpperCase(), functionRemedy(here) ?? '');
  return undefined;
}

function foreignName(word: (offset: number) => string): Found | undefined {
  const [before, name, next] = [word(-1), word(0), word(1)];
  const isType = (before === '::' && next !== 'precision') || (before === 'as' && next === ')');
  const isCall = next === '(' && !/^(\.|as|interval|over)$/.test(before);
  const remedy = isType ? typeRemedy(name) : isCall ? functionRemedy(name) : undefined;
  return remedy ? { what: isType ? `the type ${name.toUpperCase()}` : `${name}()`, remedy, name } : undefined;
}

function typeRemedy(name: string): string | undefined {
  return FOREIGN_TYPES.has(name) ? `In PostgreSQL, write ${FOREIGN_TYPES.get(name) ?? ''}.` : undefined;
}

function functionRemedy(name: string): string | undefined {
  return FOREIGN_FUNCTIONS.has(name) ? `In PostgreSQL, write ${FOREIGN_FUNCTIONS.get(name) ?? ''}.` : undefined;
}

/** For a syntax error at a place: the parser stops at the foreign construct, or soon after it. */
export function syntaxRemedy(fragment: Fragment, { file, line }: Place): string | undefined {
  const rows = findForeignSql({ file, tokens: tokenize({ ...fragment, line: 0 }) });
  const found = rows.find(({ name, line: row }) => {
    const place = placeOfRow(fragment, row);
    return !name && place.file === file && place.line <= line;
  });
  return found && `PostgreSQL does not take ${found.what}. ${found.remedy}`;
}

/** For the server's complaint that a type or a function does not exist. */
export function missingNameRemedy(message: string): string | undefined {
  const [, type = '', routine = '', takes = ''] =
    /^(?:type "(\w+)(?:\[\])?"|function (\w+)\((.*)\)) does not exist/.exec(message) ?? [];
  if (routine === 'round' && takes.includes(',')) return 'In PostgreSQL, write round(value::numeric, digits).';
  return typeRemedy(type) ?? functionRemedy(routine);
}
