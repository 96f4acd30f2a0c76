// The operators that read a relation's columns, or write a query.
import { fail } from '../../errors.ts';
import type { Column } from '../../model/definition.ts';
import { foldIdentifier, splitName } from '../../sql/names.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { identifier, literal } from '../../sql/text.ts';
import { suggest } from '../../words.ts';
import type { Call, Operator } from './call.ts';
import { holds } from './evaluate.ts';
import { itemsOf } from './output.ts';
import { isQueryText, plainText } from './values.ts';

function columnsOf(call: Call, relations: readonly Phrase[]): (readonly Column[])[] {
  return (
    call.expander.scope.columnsOf?.(relations) ??
    fail(call, `${call.name} can be used only in the SQL of a model or an audit`)
  );
}

/** A name may be given in a string. */
function relationOf(call: Call, value: Phrase): Phrase {
  return value.isString ? call.parse(plainText(value)) : value;
}

function star(call: Call): Phrase {
  const args = call.arguments(1, 'relation', 'alias', 'exclude', 'prefix', 'suffix', 'quote_identifiers', 'except_');
  const relation = relationOf(call, args.relation ?? call.body);
  const names = (columnsOf(call, [relation])[0] ?? []).map(({ name }) => name);
  const excluded = [args.exclude ?? args.except_ ?? []]
    .flat()
    .flatMap(itemsOf)
    .map((item) => {
      const name = item.keyword ? foldIdentifier(item.text) : plainText(item);
      // A misspelling would publish the column that was to be left out.
      return names.includes(name) ? name : fail(item, `${relation.text} has no column ${name}`, suggest(name, names));
    });
  const table = args.alias ? relationOf(call, args.alias).text : identifier(splitName(relation.text)?.at(-1) ?? '');
  const fold = call.flag(args.quote_identifiers, true) ? String : foldIdentifier;
  const aliasOf = (name: string) => identifier(fold(call.text(args.prefix) + name + call.text(args.suffix)));
  const kept = names.filter((name) => !excluded.includes(name));
  return call.list(kept.map((name) => call.parse(`${table}.${identifier(name)} AS ${aliasOf(name)}`)));
}

function union(call: Call): Phrase {
  const values = call.values(1);
  const isTest = (value?: Phrase) =>
    value && !value.isString && (!splitName(value.text) || /^(true|false)$/i.test(value.text));
  const test = isTest(values[0]) ? values.shift() : undefined;
  const kind = call.oneOf(values[0]?.isString ? values.shift() : undefined, ['all', 'distinct']);
  const tables = values.map((value) => relationOf(call, value));
  const [first = [], ...rest] = columnsOf(call, tables);
  const shared = first.filter(({ name, type }) =>
    rest.every((columns) => columns.some((column) => column.name === name && column.type === type)),
  );
  if (shared.length === 0) fail(call, 'the tables of @UNION have no column of the same name and type');
  const list = shared.map(({ name }) => identifier(name)).join(', ');
  const selects = tables.map((table) => call.sql`SELECT ${list} FROM ${table}`);
  return call.join(!test || holds(test) ? selects : selects.slice(0, 1), kind === 'all' ? ' UNION ALL ' : ' UNION ');
}

export const QUERY_OPERATORS: Readonly<Record<string, Operator>> = {
  star,
  union,
  deduplicate(call) {
    const {
      relation = call.body,
      partition_by: keys = call.body,
      order_by: order = call.body,
    } = call.arguments(3, 'relation', 'partition_by', 'order_by');
    const ordering = itemsOf(order).map((item) => call.expand(relationOf(call, item)));
    if (ordering.length === 0 || itemsOf(keys).length === 0)
      fail(call, '@DEDUPLICATE needs keys and an order', "Write @DEDUPLICATE(table, [id], ['updated_at DESC']).");
    const query = isQueryText(relation) ? relation : relation.inside();
    const from = query ? call.sql`(${query}) AS _s` : relation;
    return call.sql`SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY ${itemsOf(keys)} ORDER BY ${ordering}) AS _w FROM ${from}) AS _t WHERE _w = 1`;
  },
  date_spine(call) {
    const { datepart, start_date: start, end_date: end } = call.arguments(3, 'datepart', 'start_date', 'end_date');
    const part = call.oneOf(datepart, ['day', 'week', 'month', 'quarter', 'year']);
    const [first = '', last = ''] = [start, end].map((bound) => /^'(\d{4}-\d\d-\d\d)'$/.exec(bound?.text ?? '')?.[1]);
    if (last && first > last) fail(call, `this spine ends on ${last}, before it starts`, 'Swap its dates.');
    const step = literal(part === 'quarter' ? '3 month' : `1 ${part}`);
    // Timestamps without a zone, so that no session's clock change can drop the last day.
    const bounds = [start, end].map((bound) => call.sql`CAST(CAST(${bound} AS DATE) AS TIMESTAMP)`);
    return call.sql`SELECT CAST(value AS DATE) AS ${`date_${part}`} FROM generate_series(${bounds}, INTERVAL ${step}) AS _t(value)`;
  },
};
