// The operators that write an expression.
import { fail } from '../../errors.ts';
import { foldIdentifier } from '../../sql/names.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { identifier, literal } from '../../sql/text.ts';
import type { Call, Operator } from './call.ts';
import { itemsOf } from './output.ts';
import { plainText } from './values.ts';

function nullSafe(operator: string): Operator {
  return (call) => {
    const terms = call.values(1);
    const allNull = call.join(
      terms.map((term) => call.sql`${call.operand(term)} IS NULL`),
      ' AND ',
    );
    const result = call.join(
      terms.map((term) => call.sql`COALESCE(${term}, 0)`),
      ` ${operator} `,
    );
    return call.sql`CASE WHEN ${allNull} THEN NULL ELSE ${result} END`;
  };
}

function pivot(call: Call): Phrase {
  const args = call.arguments(
    2,
    'column',
    'values',
    'alias',
    'agg',
    'cmp',
    'prefix',
    'suffix',
    'then_value',
    'else_value',
    'quote',
    'distinct',
  );
  const [aggregate, comparison] = [call.text(args.agg, 'SUM'), call.text(args.cmp, '=')];
  const distinct = call.flag(args.distinct, false) ? 'DISTINCT ' : '';
  const fold = call.flag(args.quote, true) ? String : foldIdentifier;
  return call.list(
    itemsOf(args.values ?? call.body).map((value) => {
      const test = call.sql`${call.operand(args.column)} ${comparison} ${call.operand(value)}`;
      const total = call.sql`${aggregate}(${distinct}CASE WHEN ${test} THEN ${args.then_value ?? '1'} ELSE ${args.else_value ?? '0'} END)`;
      const alias = identifier(fold(call.text(args.prefix) + plainText(value) + call.text(args.suffix)));
      return call.flag(args.alias, true) ? call.sql`${total} AS ${alias}` : total;
    }),
  );
}

export const EXPRESSION_OPERATORS: Readonly<Record<string, Operator>> = {
  pivot,
  safe_add: nullSafe('+'),
  safe_sub: nullSafe('-'),
  safe_div(call) {
    const { numerator, denominator } = call.arguments(2, 'numerator', 'denominator');
    // power() makes double precision of an integer, and leaves a numeric exact.
    return call.sql`power(${numerator}, 1) / NULLIF(${denominator}, 0)`;
  },
  generate_surrogate_key(call) {
    const fields = call.values(1, 'hash_function');
    const parts = fields.map((field) => call.sql`COALESCE(CAST(${field} AS TEXT), '_sqlmesh_surrogate_key_null_')`);
    const [text, written] = [call.join(parts, " || '|' || "), call.named.get('hash_function')];
    const hash = call.text(written && call.expand(written), 'MD5');
    // PostgreSQL's SHA functions take and give bytes.
    return /^sha\d+$/i.test(hash)
      ? call.sql`encode(${hash}(convert_to(${text}, 'UTF8')), 'hex')`
      : call.sql`${hash}(${text})`;
  },
  haversine_distance(call) {
    const { lat1, lon1, lat2, lon2, unit } = call.arguments(4, 'lat1', 'lon1', 'lat2', 'lon2', 'unit');
    const term = (from?: Phrase, to?: Phrase) =>
      call.sql`POWER(SIN(RADIANS(CAST(${call.operand(to)} - ${call.operand(from)} AS DOUBLE PRECISION) / 2)), 2)`;
    const factor = call.oneOf(unit, ['mi', 'km']) === 'km' ? ' * 1.60934' : '';
    return call.sql`7922 * ASIN(SQRT(${term(lat1, lat2)} + COS(RADIANS(${lat1})) * COS(RADIANS(${lat2})) * ${term(lon1, lon2)}))${factor}`;
  },
  /** The table is not known yet, so this only brings the call into the one form that becomes a hole. */
  resolve_template(call) {
    const { template, mode } = call.arguments(1, 'template', 'mode');
    if (!call.expander.scope.thisModel) fail(call, `${call.name} can be used only in the SQL of a model`);
    const pattern = call.expander.interpolate(
      call.text(template),
      call,
      /@\{(?!(?:catalog|schema|table)_name\})\w+\}/g,
    );
    return call.parse(`@resolve_template(${literal(pattern)}, ${call.oneOf(mode, ['literal', 'table'])})`);
  },
};
