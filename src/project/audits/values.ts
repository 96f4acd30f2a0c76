import { expressions, phrase } from '../header.ts';
import { builtin, list, needsBound, outOfRange, RANGE, rows } from './builtin.ts';

export const VALUE_AUDITS = {
  not_null: builtin({ columns: expressions }, ({ columns }, tools) =>
    columns.map(({ text }) => rows(text, `(${text}) IS NULL`, tools)),
  ),
  accepted_values: builtin({ column: phrase, is_in: expressions }, ({ column: { text }, is_in }, tools) => [
    // Unlike NOT IN, this still finds a stranger when the list holds a NULL.
    rows(text, `(${text}) IS NOT NULL AND ((${text}) IN (${list(is_in)})) IS NOT TRUE`, tools),
  ]),
  not_accepted_values: builtin({ column: phrase, is_in: expressions }, ({ column: { text }, is_in }, tools) => [
    rows(text, `(${text}) IN (${list(is_in)})`, tools),
  ]),
  accepted_range: builtin(
    { column: phrase, ...RANGE },
    ({ column: { text }, ...range }, tools) => [rows(text, outOfRange(`(${text})`, range), tools)],
    needsBound,
  ),
  forall: builtin({ criteria: expressions }, ({ criteria }, tools) =>
    criteria.map(({ text }) => rows(text, `NOT (${text})`, tools)),
  ),
};
