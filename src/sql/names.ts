/** PostgreSQL cuts longer identifiers without a word. */
export const MAX_IDENTIFIER_BYTES = 63;

const PLAIN_IDENTIFIER = /^[a-z_\u0080-\uffff][a-z0-9_$\u0080-\uffff]*$/;

export function fitsIdentifier(name: string): boolean {
  return Buffer.byteLength(name) <= MAX_IDENTIFIER_BYTES;
}

/** The identifier that a bare or double-quoted word stands for. Like PostgreSQL, it folds only ASCII. */
export function foldIdentifier(word: string): string {
  if (word.startsWith('"')) return word.slice(1, -1).replaceAll('""', '"');
  return word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The one spelling under which a model or source is known: `shop.orders`, `shop."Order Items"`. */
export function displayName(...path: readonly string[]): string {
  return path.map((part) => (PLAIN_IDENTIFIER.test(part) ? part : `"${part.replaceAll('"', '""')}"`)).join('.');
}

export const IDENTIFIER_PATTERN = String.raw`(?:"(?:[^"]|"")+"|[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*)`;
const WHOLE_NAME = new RegExp(`^${IDENTIFIER_PATTERN}(?:\\.${IDENTIFIER_PATTERN})*$`);
const EACH_PART = new RegExp(IDENTIFIER_PATTERN, 'g');

/** The parts of a dotted name, or none if the text is not one. */
export function splitName(text: string): string[] | undefined {
  return WHOLE_NAME.test(text) ? text.match(EACH_PART)?.map(foldIdentifier) : undefined;
}

/** A relation's name as typed, in its one spelling and without a database in front. */
export function canonicalName(text: string): string | undefined {
  const parts = splitName(text);
  return parts && parts.length <= 3 ? displayName(...parts.slice(-2)) : undefined;
}
