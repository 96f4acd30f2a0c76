// Audits of how much there is, and how new it is.
import { phrase, text as oneValue, wholeNumber } from '../header.ts';
import { boundsOf, builtin, needsBound, RANGE, type AuditTools, type Finding } from './builtin.ts';

const counted = (what: string, { condition }: AuditTools) => `count(${what}) FILTER (WHERE ${condition})`;

function minimum(subject: string, measure: string, what: string, min: string, inclusive: boolean) {
  return (tools: AuditTools): Finding[] => {
    const [value, bounds] = [tools.expression(counted(what, tools)), { min: tools.expression(min), inclusive }];
    return [[subject, { type: 'statistic', measure, value, bounds }]];
  };
}

const duration = oneValue.refine(
  (written) => /^(\s*\d+(\.\d+)?\s*(second|minute|hour|day|week|month|year)s?)+$/i.test(written),
  "expected a length of time, such as '26 hours'",
);

export const VOLUME_AUDITS = {
  number_of_rows: builtin({ threshold: wholeNumber }, ({ threshold }, tools) =>
    minimum(`more than ${threshold}`, 'row count', '*', String(threshold), false)(tools),
  ),
  at_least_one: builtin({ column: phrase }, ({ column: { text } }, tools) =>
    minimum(text, 'count of values', text, `least(${counted('*', tools)}, 1)`, true)(tools),
  ),
  not_constant: builtin({ column: phrase }, ({ column: { text } }, tools) =>
    minimum(text, 'count of distinct values', `DISTINCT ${text}`, '2', true)(tools),
  ),
  not_null_proportion: builtin({ column: phrase, threshold: phrase }, ({ column: { text }, threshold }, tools) =>
    minimum(text, 'count of values', text, `${counted('*', tools)} * (${threshold.text})`, false)(tools),
  ),
  row_count: builtin(
    RANGE,
    (range, tools) => [
      [
        `${range.min_v?.text ?? ''}..${range.max_v?.text ?? ''}`,
        { type: 'row_count', where: tools.expression(tools.condition), bounds: boundsOf(range, tools) },
      ],
    ],
    needsBound,
  ),
  recency: builtin(
    { column: phrase, max_age: duration },
    ({ column: { text }, max_age }, { expression, condition }) => [
      [text, { type: 'recency', column: expression(text), where: expression(condition), maxAge: max_age }],
    ],
  ),
};
