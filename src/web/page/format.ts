import type { AssetNode } from '../../index.ts';
import { toIso } from '../../time/instant.ts';
import { DAY, HOUR, MINUTE, toWall, UTC } from '../../time/zone.ts';

export const count = (number: number) => number.toLocaleString('en-US');

export const compact = (number: number) =>
  number.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export const percent = (share: number) =>
  share.toLocaleString('en-US', { style: 'percent', maximumSignificantDigits: 3 });

export function duration(millis: number): string {
  const size = Math.abs(millis);
  if (size === 0) return '0';
  if (size < 1000) return `${Number(millis.toPrecision(size < 10 ? 2 : 3))} ms`;
  const [length, unit] =
    size < 100_000 ? [1000, 's'] : size < 100 * MINUTE ? [MINUTE, 'min'] : size < 2 * DAY ? [HOUR, 'h'] : [DAY, 'd'];
  return `${Number((millis / length).toFixed(1))} ${unit}`;
}

/** A zone's date, with its clock unless that shows midnight. */
export const wallTime = (time: number, zone = UTC) =>
  toIso(toWall(time, zone)).slice(0, 16).replace('T00:00', '').replace('T', ' ');

/** The last day or minute before an end that is excluded. */
export const through = (end: string, zone = UTC) => wallTime(Date.parse(end) - 1, zone).replace(' 23:59', '');

/** Times are whole seconds, so what took less counts as one. */
export const took = (start: string, end: string) => duration(Math.max(1000, Date.parse(end) - Date.parse(start)));

export const spanOf = ({ start, end }: { start: string; end: string }) => ({
  start: Date.parse(start),
  end: Date.parse(end),
});

/** `awaiting_approval` as "Awaiting approval". */
export const sentence = (word: string) =>
  word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll('_', ' ');

export const kindWords = (kind: AssetNode['kind']) => sentence(kind).replace('Scd', 'SCD');

export const shortKind = (kind: AssetNode['kind']) => kindWords(kind).replace(/ by .*| unmanaged/, '');
