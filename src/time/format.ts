import { DAY, HOUR, MINUTE, UNIT_LENGTH } from './unit.ts';

/** The strftime fields that a text or integer time column may use, from the longest to the shortest. */
const FIELDS = [
  { code: '%Y', slice: [0, 4], length: UNIT_LENGTH.year },
  { code: '%m', slice: [5, 7], length: UNIT_LENGTH.month },
  { code: '%d', slice: [8, 10], length: DAY },
  { code: '%H', slice: [11, 13], length: HOUR },
  { code: '%M', slice: [14, 16], length: MINUTE },
  { code: '%S', slice: [17, 19], length: 1000 },
] as const;

export function formatTime(time: number, format: string): string {
  const iso = new Date(time).toISOString();
  return FIELDS.reduce((text, { code, slice }) => text.replace(code, iso.slice(...slice)), format);
}

/** The shortest span that a format tells apart, or none if its text does not sort in time order. */
export function formatResolution(format: string): number | undefined {
  const codes = format.match(/%.?/g) ?? [];
  return codes.every((code, i) => code === FIELDS[i]?.code) ? FIELDS[codes.length - 1]?.length : undefined;
}
