import { TidemarkError } from '../errors.ts';

/** Checks an option that is a count. */
export function wholeUpTo(most: number, name: string, value: number | undefined): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= 0 && value <= most)) return value;
  throw new TidemarkError(`${name} must be a whole number from 0 to ${most}.`);
}
