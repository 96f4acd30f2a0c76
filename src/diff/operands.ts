import { TidemarkError } from '../errors.ts';
import { IDENTIFIER_PATTERN, splitName } from '../sql/names.ts';

/** A side as it was written. */
export interface Operand {
  readonly text: string;
  /** One of the config's `connections`. */
  readonly connection?: string;
  /** Undefined if the text cannot name a table. */
  readonly path?: readonly string[];
  /** The same without folding its case, which MySQL keeps. */
  readonly pathAsTyped?: readonly string[];
}

/** SOURCE:TARGET. A quoted name may hold a colon. */
export function splitOperands(text: string): [source: string, target: string] {
  const [, source, target] = /^((?:"[^"]*"|[^":])+):((?:"[^"]*"|[^":])+)$/.exec(text) ?? [];
  if (source === undefined || target === undefined)
    throw new TidemarkError(`Expected SOURCE:TARGET, such as prod:dev or raw.orders:shop.orders, but got ${text}.`);
  return [source, target];
}

export function parseOperand(written: string): Operand {
  const text = written.trim();
  const [, connection, name = text] = /^([^"|]+)\|(.*)$/s.exec(text) ?? [];
  const path = splitName(name);
  const pathAsTyped = name
    .match(new RegExp(IDENTIFIER_PATTERN, 'g'))
    ?.map((part, i) => (part.startsWith('"') ? (path?.[i] ?? part) : part));
  if (connection !== undefined && !path)
    throw new TidemarkError(`Expected CONNECTION|TABLE, such as erp|sales.orders, but got ${text}.`);
  return { text, connection, path, pathAsTyped };
}
