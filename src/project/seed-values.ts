import { fail, type Place } from '../errors.ts';
import type { Column } from '../model/definition.ts';

// No leading zeros and no plus sign: 007 and +49 are codes, and a number would not keep them.
const INTEGER = /^(0|-?[1-9]\d*)$/;
const DECIMAL = /^-?((0|[1-9]\d*)(\.\d+)?|\d?\.\d+([eE][+-]\d{1,3})?|\d[eE][+-]\d{1,3})$/;
const BOOLEAN = /^(true|false)$/i;
// As a spreadsheet shows numbers: 1,5 or 1,234.5 or 1 234 or 1'234, and (5) or 5- or −5.
const SHOWN_DIGITS = String.raw`(0|[1-9]\d*|[1-9]\d{0,2}([,'’\s]\d{3})+|[1-9]\d{0,2}(\.\d{3})+(?=,))([.,]\d+)?`;
const SHOWN_NUMBER = new RegExp(String.raw`^([-−–]?${SHOWN_DIGITS}|\(${SHOWN_DIGITS}\)|${SHOWN_DIGITS}-)$`);
const TOTAL = /^(grand |sub)?totals?:?$/i;
const MAX_BIGINT = 2n ** 63n - 1n;

/** Narrows down the type of an undeclared column as its values go by. */
export class TypeGuess {
  /** A value has space around it, which only text would keep. */
  isPadded = false;
  #candidates = ['bigint', 'numeric', 'boolean'];
  #hasValues = false;
  #isNumberInSomeLocale = true;
  #firstDoubt?: { place: Place; value: string };

  constructor(
    readonly name: string,
    private readonly delimiter: string,
  ) {}

  /** Gives the field as it is. */
  see(field: string, place: Place): string {
    const narrowest = this.#candidates[0];
    if (narrowest === undefined && !this.#isNumberInSomeLocale) return field;
    const value = field.trim();
    this.isPadded ||= value.length < field.length;
    if (value !== '' && !(this.#hasValues && narrowest && holds(narrowest, value))) this.narrow(value, place);
    return field;
  }

  private narrow(value: string, place: Place): void {
    if (this.#hasValues && this.#candidates.includes('numeric') && TOTAL.test(value)) {
      const hint = `Remove this row if it is a total, or declare the model's columns with ${this.name} as text.`;
      fail(place, `${value} follows the numbers of column ${this.name}`, hint);
    }
    this.#hasValues = true;
    this.#candidates = this.#candidates.filter((type) => holds(type, value));
    if (DECIMAL.test(value)) return;
    if (SHOWN_NUMBER.test(value.normalize('NFKC'))) this.#firstDoubt ??= { place, value };
    else this.#isNumberInSomeLocale = false;
  }

  column(): Column {
    if (this.#firstDoubt && this.#isNumberInSomeLocale) {
      const { place, value } = this.#firstDoubt;
      const comma = this.delimiter === ',' ? 'a decimal comma, a thousands separator' : 'a decimal comma';
      const doubt = `${/^-?[\d.]+,\d+$/.test(value) ? comma : 'a formatted number'} or text`;
      fail(
        place,
        `${value} in column ${this.name} may be ${doubt}`,
        `Write numbers like 1234.5, or declare the model's columns with ${this.name} as text.`,
      );
    }
    return { name: this.name, type: (this.#hasValues ? this.#candidates[0] : undefined) ?? 'text' };
  }
}

function holds(type: string, value: string): boolean {
  if (type === 'boolean') return BOOLEAN.test(value);
  if (type === 'numeric') return DECIMAL.test(value);
  return INTEGER.test(value) && (value.length < 19 || (BigInt(value) <= MAX_BIGINT && BigInt(value) >= -MAX_BIGINT));
}

/** Gives the value to load, or nothing for NULL. */
export type Guard = (field: string, place: Place) => string | undefined;

const UNAMBIGUOUS_DATE = /^(\d{4}[-/.]\d\d?[-/.]\d|\d{8}\b|-?infinity$|(\d\d?[- ])?[a-z]{3,9}\.?[- ](\d\d?,? )?\d{4})/i;

/** Refuses the values that PostgreSQL would accept by guessing, rounding or cutting. It refuses the rest itself. */
export function guardFor({ name, type }: Column): Guard {
  if (/^(text|character|"char"|name|citext)/.test(type)) return (field) => field;
  const isInteger = /^(smallint|integer|bigint)$/.test(type);
  const [isDate, hasDate] = [type === 'date', /^(date|timestamp[^[]*)$/.test(type)];
  const isLocal = /^timestamp.* without time zone$/.test(type);
  const scale = /^numeric\(\d+,(\d+)\)$/.exec(type)?.[1];
  const precision = /^time(?:stamp)?\((\d)\)[^[]*$/.exec(type)?.[1];
  const finerSeconds = precision && new RegExp(String.raw`:\d\d\.\d{${precision}}0*[1-9]`);
  const refuse = (value: string, place: Place, fault: string, hint: string) =>
    fail(place, `${value} in column ${name} ${fault}`, hint);
  return (field, place) => {
    const value = field.trim();
    if (value === '') return undefined;
    if (hasDate && !UNAMBIGUOUS_DATE.test(value)) {
      const fault = /^\d\d?[-/.]\d\d?[-/.]\d/.test(value)
        ? 'is ambiguous: day or month may come first'
        : 'is not a date';
      refuse(
        value,
        place,
        fault,
        'Write dates as YYYY-MM-DD. List markers of missing values under na_values in csv_settings.',
      );
    }
    if (isDate && /[ T]\d\d?:\d\d/.test(value) && !/[ T]0?0:00(:00(\.0+)?)?Z?$/.test(value)) {
      refuse(value, place, 'has a time of day, which a date would lose', `Declare ${name} as timestamp.`);
    }
    if (isLocal && /:\d\d(\.\d+)? ?[+-](?!00:?(00)?$)\d/.test(value)) {
      refuse(value, place, 'has a UTC offset, which a timestamp would ignore', `Declare ${name} as timestamptz.`);
    }
    if (finerSeconds ? finerSeconds.test(value) : scale !== undefined && decimalsIn(value) > Number(scale)) {
      refuse(value, place, `would be rounded by ${type}`, 'Declare more decimals, or round the value in the file.');
    }
    // An export writes 2.0 for a whole number when its column has an empty field.
    return isInteger && value.includes('.') ? value.replace(/(?<=\d)\.0+$/, '') : value;
  };
}

function decimalsIn(value: string): number {
  const [, fraction = '', exponent = '0'] = /^[+-]?\d*(?:\.(\d*[1-9])?0*)?(?:e([+-]?\d+))?$/i.exec(value) ?? [];
  return fraction.length - Number(exponent);
}
