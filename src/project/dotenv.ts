import type { Problems } from '../errors.ts';
import { countLines } from '../sql/text.ts';
import type { Fragment } from '../sql/tokens.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

const BLANK = String.raw`[^\S\n]*`;
const VALUE = String.raw`'((?:\\[^]|[^'\\])*)'|"((?:\\[^]|[^"\\])*)"`;
// NAME=value, a comment, both or neither.
const ENTRY = new RegExp(
  `${BLANK}(?:(?:export[^\\S\\n]+)?([\\w.-]+)${BLANK}=(?:${BLANK}(?:${VALUE})${BLANK}|(?!${BLANK}['"])([^\\n]*)))?(?:#[^\\n]*)?(?:\\n|$)`,
  'y',
);
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/**
 * Reads a `.env` file by the rules of python-dotenv, as SQLMesh does. Node's own parser would cut the password
 * `a#b` short, and skip a faulty line without a word.
 */
export function parseDotenv({ file, text }: Fragment, outer: Environment, problems: Problems): Environment {
  const values = new Map<string, string>();
  const interpolate = (value: string) =>
    value.replace(
      /\$\{(\w+)(?::-([^}]*))?\}/g,
      (_, name: string, fallback?: string) => outer[name] ?? values.get(name) ?? fallback ?? '',
    );

  for (let at = 0, line = 1; at < text.length;) {
    ENTRY.lastIndex = at;
    const [entry, name, single, double, bare = ''] = ENTRY.exec(text) ?? [];
    // The line is not quoted, since it may hold a password.
    if (entry === undefined)
      problems.add({ file, line }, 'this line is not NAME=value', 'Close its quotes, or begin a comment with #.');
    else if (name && single !== undefined) values.set(name, single.replace(/\\(['\\])/g, '$1'));
    else if (name) values.set(name, interpolate(double === undefined ? withoutComment(bare) : unescape(double)));
    const length = entry?.length ?? (text.indexOf('\n', at) + 1 || text.length) - at;
    line += countLines(text.slice(at, at + length));
    at += length;
  }
  return Object.fromEntries(values);
}

const withoutComment = (value: string) => value.replace(/\s#.*/, '').trim();

const unescape = (value: string) => value.replace(/\\(['"\\nrt])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
