import { fail, type Place } from '../errors.ts';
import { countLines } from './text.ts';

/** Text from a project file, with the place where it begins. */
export interface Fragment extends Place {
  readonly text: string;
  /** In order. Present where a macro or an embedded model has put lines out of their file's order. */
  readonly jumps?: readonly Jump[];
}

/** From this row of a text on, counted from 0, its lines are those that begin at another place. */
export interface Jump extends Place {
  readonly row: number;
}

export function placeOfRow(fragment: Fragment, row: number): Place {
  const from = fragment.jumps?.findLast((jump) => jump.row <= row) ?? { ...fragment, row: 0 };
  return { file: from.file, line: from.line + row - from.row };
}

export function placeOfIndex(fragment: Fragment, index: number): Place {
  return placeOfRow(fragment, countLines(fragment.text.slice(0, index)));
}

/** Errors, from the parser and from the server, count code points. */
export function placeOfCodePoint(fragment: Fragment, codePoint: number): Place {
  return placeOfIndex(fragment, Array.from(fragment.text).slice(0, codePoint).join('').length);
}

export interface Token {
  readonly type: 'word' | 'quoted' | 'string' | 'number' | 'macro' | 'symbol';
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly line: number;
}

// PostgreSQL's scanner cannot read headers or macros (`x=@start_ds` scans as the operator `=@`), hence this one.
const NEXT = new RegExp(
  [
    String.raw`([ \t\n\r\f\v]+|--[^\n]*)`,
    String.raw`([eE]'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'|'[^']*(?:''[^']*)*')`,
    String.raw`([A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*)`,
    String.raw`("[^"]*(?:""[^"]*)*")`,
    String.raw`((?:\d[\d_]*(?:\.[\d_]*)?|(?<![\w"}.])\.\d[\d_]*)(?:[eE][+-]\d)?[\w.]*)`,
    String.raw`(@[A-Za-z_]\w*|@\{\w+\})`,
    String.raw`(\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$)`,
    String.raw`/\*|:=|::|@@+|[^]`,
  ].join('|'),
  'y',
);

/** Splits text into tokens, leaving out white space and comments. */
export function tokenize({ text, file, line: firstLine }: Fragment): Token[] {
  const tokens: Token[] = [];
  let line = firstLine;
  // The parser would take it for the end of the text.
  if (text.includes('\0'))
    fail(
      placeOfIndex({ text, file, line }, text.indexOf('\0')),
      'this line holds a NUL character',
      'Save the file as UTF-8.',
    );
  for (let start = 0; start < text.length;) {
    NEXT.lastIndex = start;
    const [found = '', blank, string, word, quoted, number, macro, dollarTag] = NEXT.exec(text) ?? [];
    let end = start + found.length;
    let type: Token['type'] | undefined;
    if (word) refuseLookalikes(word, { file, line });
    if (word) type = 'word';
    else if (string) type = 'string';
    else if (quoted) type = 'quoted';
    else if (number) type = 'number';
    else if (macro) type = 'macro';
    else if (dollarTag) {
      const close = text.indexOf(dollarTag, end);
      if (close < 0) fail({ file, line }, `the string that opens with ${dollarTag} is never closed`);
      [type, end] = ['string', close + dollarTag.length];
    } else if (found === '/*') end = endOfComment(text, end) ?? fail({ file, line }, 'this comment is never closed');
    else if (found === "'" || found === '"') fail({ file, line }, `the quote ${found} is never closed`);
    else if (!blank) type = 'symbol';

    const spelled = end - start === found.length ? found : text.slice(start, end);
    if (type) tokens.push({ type, text: spelled, start, end, line });
    if (type !== 'word' && type !== 'symbol') line += countLines(spelled);
    start = end;
  }
  return tokens;
}

/** What comes along when SQL is pasted from a page or a chat. PostgreSQL would make it part of a name. */
function refuseLookalikes(word: string, place: Place): void {
  const [character, quote] = /([‘’“”])|[\s\u200b\u2060]/.exec(word) ?? [];
  if (quote) fail(place, `${quote} is a typographic quote`, `Write ${'‘’'.includes(quote) ? "'" : '"'} instead.`);
  if (!character) return;
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  fail(place, `this line holds a non-breaking or invisible space (U+${code})`, 'Replace it with a plain space.');
}

/** Block comments nest. */
function endOfComment(text: string, from: number): number | undefined {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return undefined;
}

const ESCAPE = /((?:\\[0-7]{1,3}|\\x[\da-fA-F]{1,2})+)|\\(u[\da-fA-F]{4}|U[\da-fA-F]{8})|\\([^])|''/g;
const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** The value of a string token. */
export function stringValue({ text }: Token): string {
  if (text.startsWith('$')) return text.slice(text.indexOf('$', 1) + 1, -text.indexOf('$', 1) - 1);
  if (text.startsWith("'")) return text.slice(1, -1).replaceAll("''", "'");
  return text.slice(2, -1).replace(ESCAPE, (_, bytes?: string, code?: string, letter?: string) => {
    if (code) return String.fromCodePoint(Math.min(parseInt(code.slice(1), 16), 0x10ffff));
    if (!bytes) return letter ? (CONTROLS[letter] ?? letter) : "'";
    const values = bytes.split('\\').slice(1);
    return Buffer.from(values.map((byte) => Number(byte.startsWith('x') ? `0${byte}` : `0o${byte}`))).toString();
  });
}
