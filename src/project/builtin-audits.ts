import { z } from 'zod';
import type { Test } from '../model/check.ts';
import type { Phrase } from '../sql/phrase.ts';
import type { Template } from '../sql/template.ts';
import { columnOf, expressions, flag, phrase, wholeNumber } from './header.ts';
import { keyed } from './validate.ts';

export interface AuditTools {
  /** Compiles a SQL expression over the model's columns. */
  readonly expression: (text: string) => Template;
  /** The audit's `condition`, or TRUE. */
  readonly condition: string;
}

/** One test of an audit, with the columns or criterion that it is about. */
export type Finding = readonly [subject: string, test: Test];

/** Reads an audit's arguments, and gives the function that makes its tests. */
type Builtin = z.ZodType<(tools: AuditTools) => Finding[]>;

function builtin<Shape extends z.ZodRawShape>(
  shape: Shape,
  tests: (args: z.output<z.ZodObject<Shape>>, tools: AuditTools) => Finding[],
  isComplete: (args: z.output<z.ZodObject<Shape>>) => string | undefined = () => undefined,
): Builtin {
  return keyed(shape).transform((args, context) => {
    const lack = isComplete(args);
    if (lack) context.addIssue(lack);
    return (tools: AuditTools) => tests(args, tools);
  });
}

const list = (items: readonly Phrase[]) => items.map(({ text }) => text).join(', ');

function rows(subject: string, failsWhen: string, { expression, condition }: AuditTools): Finding {
  return [
    subject,
    { type: 'rows', failsWhen: expression(condition === 'TRUE' ? failsWhen : `(${condition}) AND (${failsWhen})`) },
  ];
}

function unique(keys: readonly Phrase[], { expression, condition }: AuditTools): Finding {
  const columns = keys.flatMap((key) => (key.tokens[0]?.type === 'string' ? [] : (columnOf(key) ?? [])));
  const test = {
    type: 'unique',
    keys: keys.map(({ text }) => expression(text)),
    where: expression(condition),
  } as const;
  return [list(keys), columns.length === keys.length ? { ...test, columns } : test];
}

export const BUILTIN_AUDITS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries({
    not_null: builtin({ columns: expressions }, ({ columns }, tools) =>
      columns.map(({ text }) => rows(text, `(${text}) IS NULL`, tools)),
    ),
    unique_values: builtin({ columns: expressions }, ({ columns }, tools) =>
      columns.map((column) => unique([column], tools)),
    ),
    unique_combination_of_columns: builtin({ columns: expressions }, ({ columns }, tools) => [unique(columns, tools)]),
    accepted_values: builtin({ column: phrase, is_in: expressions }, ({ column: { text }, is_in }, tools) => [
      // Unlike NOT IN, this still finds a stranger when the list holds a NULL.
      rows(text, `(${text}) IS NOT NULL AND ((${text}) IN (${list(is_in)})) IS NOT TRUE`, tools),
    ]),
    accepted_range: builtin(
      { column: phrase, min_v: phrase.optional(), max_v: phrase.optional(), inclusive: flag.default(true) },
      ({ column, min_v, max_v, inclusive }, tools) => [
        rows(column.text, outOfBounds(`(${column.text})`, min_v, max_v, inclusive), tools),
      ],
      ({ min_v, max_v }) => ((min_v ?? max_v) ? undefined : 'give min_v, max_v or both'),
    ),
    forall: builtin({ criteria: expressions }, ({ criteria }, tools) =>
      criteria.map(({ text }) => rows(text, `NOT (${text})`, tools)),
    ),
    number_of_rows: builtin({ threshold: wholeNumber }, ({ threshold }, { expression, condition }) => [
      [`more than ${threshold}`, { type: 'count', where: expression(condition), mustExceed: threshold }],
    ]),
  }),
);

function outOfBounds(value: string, min: Phrase | undefined, max: Phrase | undefined, inclusive: boolean): string {
  const orEqual = inclusive ? '' : '=';
  return [min && `${value} <${orEqual} (${min.text})`, max && `${value} >${orEqual} (${max.text})`]
    .filter(Boolean)
    .join(' OR ');
}
