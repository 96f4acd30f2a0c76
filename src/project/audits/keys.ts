// Audits that hold rows against other rows.
import type { Phrase } from '../../sql/phrase.ts';
import { identifier } from '../../sql/text.ts';
import { columnOf, columns as columnNames, expressions, field, nameOf, phrase, textOf } from '../header.ts';
import { builtin, list, rows, type AuditTools, type Finding } from './builtin.ts';

function unique(keys: readonly Phrase[], { expression, condition }: AuditTools): Finding {
  const columns = keys.flatMap((key) => (key.isString ? [] : (columnOf(key) ?? [])));
  const test = {
    type: 'unique',
    keys: keys.map(({ text }) => expression(text)),
    where: expression(condition),
  } as const;
  return [list(keys), columns.length === keys.length ? { ...test, columns } : test];
}

/** One with a macro in it is a name only once that is filled in. */
const tableName = field((value) => {
  const parts = nameOf(value);
  return parts ? identifier(...parts) : value.text.includes('@') ? value.text : undefined;
}, 'the name of a model or a table');

/** Columns, or the clause that SQLMesh takes, bare or in a string. */
function partitionOf(clause: Phrase | undefined): string {
  if (!clause || clause.keyword === 'false') return '';
  const written = clause.isString ? textOf(clause) : list(clause.items());
  return `PARTITION BY ${written.replace(/^\s*partition\s+by\b/i, '')}`;
}

export const KEY_AUDITS = {
  unique_values: builtin({ columns: expressions }, ({ columns }, tools) =>
    columns.map((column) => unique([column], tools)),
  ),
  unique_combination_of_columns: builtin({ columns: expressions }, ({ columns }, tools) => [unique(columns, tools)]),
  relationships: builtin(
    { column: expressions, target: tableName, field: columnNames },
    ({ column: keys, target, field: fields }, tools) => {
      // Renamed, so that no column of the target hides one of the model's.
      const theirs = fields.map((name, i) => `${identifier('tidemark_target', name)} AS tidemark_key${i}`).join(', ');
      const isSame = keys.map(({ text }, i) => `tidemark_key${i} = (${text})`).join(' AND ');
      const isOrphan = `NOT EXISTS (SELECT FROM (SELECT ${theirs} FROM ${target} AS tidemark_target) AS tidemark_keys WHERE ${isSame})`;
      const isGiven = keys.map(({ text }) => `(${text}) IS NOT NULL`);
      const subject = `${list(keys)} -> ${target.replaceAll('"', '')}`;
      return [rows(subject, [...isGiven, isOrphan].join(' AND '), tools, { isJoin: true })];
    },
    ({ column, field: fields }) => (column.length === fields.length ? undefined : 'give one field for each column'),
  ),
  sequential_values: builtin(
    { column: phrase, interval: phrase.optional() },
    ({ column: { text }, interval }, { query, condition }) => {
      const pairs = `SELECT ${text} AS value, lag(${text}) OVER (ORDER BY ${text}) AS previous FROM @this_model WHERE ${condition}`;
      const gaps = `SELECT * FROM (${pairs}) AS pairs WHERE value <> previous + (${interval?.text ?? '1'})`;
      return [[text, { type: 'query', query: query(gaps) }]];
    },
  ),
  mutually_exclusive_ranges: builtin(
    { lower_bound_column: phrase, upper_bound_column: phrase, partition_clause: phrase.optional() },
    ({ lower_bound_column: { text: lower }, upper_bound_column: { text: upper }, partition_clause }, tools) => {
      const next = `lead(${lower}) OVER (${partitionOf(partition_clause)} ORDER BY ${lower}, ${upper})`;
      const ranges = `SELECT ${lower} AS lower_bound, ${upper} AS upper_bound, ${next} AS next_lower_bound FROM @this_model WHERE ${tools.condition}`;
      const faulty = `SELECT * FROM (${ranges}) AS ranges WHERE (lower_bound <= upper_bound) IS NOT TRUE OR upper_bound > next_lower_bound`;
      return [[`${lower}, ${upper}`, { type: 'query', query: tools.query(faulty) }]];
    },
  ),
};
