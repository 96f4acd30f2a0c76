// The parts of a contract that a model's header and external_models.yaml write alike.
import { z } from 'zod';
import type { Duration } from '../model/contract.ts';
import { parseDuration } from '../time/instant.ts';
import { reading } from './validate.ts';

export function durationOf(text: string): Duration | undefined {
  const millis = parseDuration(text);
  return millis ? { text: text.trim(), millis: Math.round(millis) } : undefined;
}

export const A_DURATION = "a length of time such as '26 hours'";
export const duration = z.string({ error: `expected ${A_DURATION}` }).transform(reading(durationOf, A_DURATION));

/** `'99.5%'` or `0.995`, as a percentage. */
export function parsePercent(text: string): number | undefined {
  const [, number, sign] = /^\s*(\d*\.?\d+)\s*(%)?\s*$/.exec(text) ?? [];
  const percent = Number(sign ? number : `${number ?? ''}e2`);
  return percent >= 0 && percent <= 100 ? percent : undefined;
}

/** `bigint NOT NULL` is a type and a promise. */
export function splitNullability(written: string): { type: string; isRequired: boolean } {
  const [suffix = '', not] = /\s+(not\s+)?null\s*$/i.exec(written) ?? [];
  return { type: written.slice(0, written.length - suffix.length).trim(), isRequired: not !== undefined };
}
