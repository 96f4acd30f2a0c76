// What the families of built-in audits are made of.
import type { z } from 'zod';
import type { Bounds, Test } from '../../model/check.ts';
import type { Phrase } from '../../sql/phrase.ts';
import type { Template } from '../../sql/template.ts';
import { flag, phrase } from '../header.ts';
import { keyed } from '../validate.ts';

export interface AuditTools {
  /** Compiles a SQL expression over the model's columns. */
  readonly expression: (text: string) => Template;
  /** Compiles a whole query, in which `@this_model` is the batch. */
  readonly query: (text: string) => Template;
  /** The audit's `condition`, or TRUE. */
  readonly condition: string;
}

/** One test of an audit, with the columns or criterion that it is about. */
export type Finding = readonly [subject: string, test: Test];

/** Reads an audit's arguments, and gives the function that makes its tests. */
export type Builtin = z.ZodType<(tools: AuditTools) => Finding[]>;

export function builtin<Shape extends z.ZodRawShape>(
  shape: Shape,
  tests: (args: z.output<z.ZodObject<Shape>>, tools: AuditTools) => Finding[],
  findFault: (args: z.output<z.ZodObject<Shape>>) => string | undefined = () => undefined,
): Builtin {
  return keyed(shape).transform((args, context) => {
    const fault = findFault(args);
    if (fault) context.addIssue(fault);
    return (tools: AuditTools) => tests(args, tools);
  });
}

export const list = (items: readonly Phrase[]) => items.map(({ text }) => text).join(', ');

export function rows(subject: string, failsWhen: string, tools: AuditTools, traits?: { isJoin: true }): Finding {
  const { expression, condition } = tools;
  const text = condition === 'TRUE' ? failsWhen : `(${condition}) AND (${failsWhen})`;
  return [subject, { type: 'rows', failsWhen: expression(text), ...traits }];
}

export const RANGE = { min_v: phrase.optional(), max_v: phrase.optional(), inclusive: flag.default(true) };
export type Range = z.output<z.ZodObject<typeof RANGE>>;

export function needsBound({ min_v, max_v }: Range): string | undefined {
  return (min_v ?? max_v) ? undefined : 'give min_v, max_v or both';
}

export function outOfRange(value: string, { min_v, max_v, inclusive }: Range): string {
  const orEqual = inclusive ? '' : '=';
  return [min_v && `${value} <${orEqual} (${min_v.text})`, max_v && `${value} >${orEqual} (${max_v.text})`]
    .filter(Boolean)
    .join(' OR ');
}

export function boundsOf({ min_v, max_v, inclusive }: Range, { expression }: AuditTools): Bounds {
  return { min: min_v && expression(min_v.text), max: max_v && expression(max_v.text), inclusive };
}
