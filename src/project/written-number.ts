const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const HEX_OR_OCTAL = /^0(x[\da-fA-F]+|o[0-7]+)$/;

/** A variable that JavaScript would round or respell. To PostgreSQL 1.0 is not 1, and 1.10 has a scale of its own. */
export class WrittenNumber {
  constructor(readonly digits: string) {}

  toString(): string {
    return this.digits;
  }
}

/** What YAML reads as a finite number, with all its digits. Undefined for other text. */
export function readNumber(text: string): number | WrittenNumber | undefined {
  if (HEX_OR_OCTAL.test(text)) return readNumber(String(BigInt(text)));
  if (!DECIMAL.test(text)) return undefined;
  const digits = text.replace(/^\+/, '');
  return String(Number(digits)) === digits ? Number(digits) : new WrittenNumber(digits);
}

/** A copy of a variable for a user's code. A number that JavaScript would round is its digits, as text. */
export function toPlainData(value: unknown): unknown {
  if (value instanceof WrittenNumber) {
    const significant = (text: string) => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
    const number = Number(value.digits);
    return significant(String(number)) === significant(value.digits) ? number : value.digits;
  }
  if (Array.isArray(value)) return value.map(toPlainData);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, toPlainData(child)]));
}
