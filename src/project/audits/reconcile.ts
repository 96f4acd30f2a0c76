// The audit that holds a model against its system of record.
import { z } from 'zod';
import { required } from '../../errors.ts';
import { SAMPLE_SCALE, type RecordSource, type Tolerance, type Total } from '../../model/reconciliation.ts';
import { displayName, splitName } from '../../sql/names.ts';
import type { Phrase } from '../../sql/phrase.ts';
import * as header from '../header.ts';
import { canonicalZone } from '../model-header.ts';
import { parseThreshold } from '../severity.ts';
import { reading } from '../validate.ts';
import { builtin, type AuditTools, type Finding } from './builtin.ts';

const EXACT: Tolerance = { amount: '0', isPercent: false };
const MAX_RECHECK_SECONDS = 600;

function toleranceOf(written: Phrase): Tolerance | undefined {
  const [, amount, percent] = /^\s*(\d+(?:\.\d+)?|\.\d+)\s*(%)?\s*$/.exec(header.textOf(written)) ?? [];
  return amount === undefined ? undefined : { amount, isPercent: percent !== undefined };
}

function sampleOf(written: string): number | undefined {
  const { amount = 0, per, isStrict } = parseThreshold(written) ?? {};
  return per && amount > 0 && !isStrict ? Math.ceil((amount * SAMPLE_SCALE) / per) : undefined;
}

const oneLine = ({ text }: Phrase) => text.replace(/\s+/g, ' ');
const summandOf = (total: Phrase) => (total.keyword === 'sum' ? total.slice(1).inside() : undefined);

const ARGUMENTS = {
  source: header.phrase.optional(),
  query: header
    .field((value) => (value.isString ? header.textOf(value) : value.inside()?.text), 'a query in brackets or quotes')
    .transform((text) => text.trimEnd().replace(/;$/, ''))
    .optional(),
  connection: header.lowerText.optional(),
  measures: header.expressions.optional(),
  source_measures: header.expressions.optional(),
  checksum: header.expressions.optional(),
  balance: header.expressions.refine(({ length }) => length === 2, 'expected two, as in (debit, credit)').optional(),
  tolerance: header
    .field(
      (value) => header.all(value.items(), toleranceOf),
      "an amount such as 0.01, a share such as '0.5%', or a list",
    )
    .optional(),
  key: header.expressions.optional(),
  time_column: header.phrase.optional(),
  source_time_column: header.phrase.optional(),
  source_time_zone: header.text.transform(reading(canonicalZone, "a time zone such as 'UTC'")).optional(),
  sample: header.text.transform(reading(sampleOf, "a share such as '10%'")).optional(),
  window: header.wholeNumber.pipe(z.number().max(100_000, 'expected at most 100000')).optional(),
  recheck_seconds: header.wholeNumber
    .pipe(z.number().max(MAX_RECHECK_SECONDS, `expected at most ${MAX_RECHECK_SECONDS}`))
    .optional(),
};
type Arguments = z.output<z.ZodObject<typeof ARGUMENTS>>;

const NEED_A_SOURCE = [
  'connection',
  'measures',
  'source_measures',
  'checksum',
  'sample',
  'source_time_column',
  'source_time_zone',
] as const;

/** MySQL's names are case-sensitive, so one in quotes is taken as it is written. */
function foreignPath(source: Phrase): string[] | undefined {
  return source.isString ? header.textOf(source).split('.') : splitName(source.text);
}

function findFault(args: Arguments): string | undefined {
  const { source, query, connection, measures, source_measures, balance, tolerance = [] } = args;
  const hasSource = (source ?? query) !== undefined;
  if (source && query !== undefined) return 'give source or query, not both';
  if (!hasSource && (!balance || NEED_A_SOURCE.some((key) => args[key] !== undefined)))
    return 'give the system of record, as source := a table or query := (SELECT …)';
  if (source && !(connection ? foreignPath(source) : (header.nameOf(source) ?? /^[^\s(]*@/.test(source.text))))
    return 'source is the name of a table; give a SELECT as query := (…)';
  if (source_measures && source_measures.length !== measures?.length)
    return 'give one of source_measures for each of measures';
  const count = (measures?.length ?? Number(hasSource)) + Number(balance !== undefined);
  if (tolerance.length > 1 && tolerance.length !== count)
    return `give one tolerance for all, or ${count}: one for each measure${balance ? ', then one for the balance' : ''}`;
  if (args.sample && !args.checksum && source_measures)
    return 'sample picks the same keys on both sides, which a summary does not share with its source';
  if (args.recheck_seconds !== undefined && !args.window) return 'recheck_seconds has no effect without window';
  return undefined;
}

function sourceOf({ source, query, connection }: Arguments, tools: AuditTools): [string, RecordSource | undefined] {
  if (query !== undefined)
    return connection ? [`${connection}:query`, { connection, query }] : ['query', { rows: tools.query(query) }];
  if (!source) return ['balance', undefined];
  if (connection) {
    const table = required(foreignPath(source), 'table');
    return [`${connection}:${table.join('.')}`, { connection, table }];
  }
  const path = header.nameOf(source);
  return [
    path ? displayName(...path) : header.textOf(source),
    { rows: tools.query(`SELECT * FROM ${header.unquoted(source)}`) },
  ];
}

function reconciliationOf(args: Arguments, tools: AuditTools): Finding[] {
  const { expression } = tools;
  const [subject, source] = sourceOf(args, tools);
  const toleranceAt = (i: number) => args.tolerance?.at(args.tolerance.length > 1 ? i : 0) ?? EXACT;
  // A name in quotes is a column, since a constant would agree with anything.
  const column = (value: Phrase) =>
    expression(value.isString ? `"${header.columnOf(value) ?? header.textOf(value)}"` : value.text);
  const total = (value: Phrase): Total => {
    const summand = summandOf(value);
    const isPlain = summand && summand.keyword !== 'distinct' && summand.keyword !== 'all';
    const text = header.unquoted(value);
    return { value: expression(text), summand: isPlain ? expression(summand.text) : undefined };
  };
  const sum = (value: Phrase): Total =>
    value.tokens.some(({ text }) => text.toLowerCase() === 'sum')
      ? total(value)
      : { value: expression(`sum(${value.text})`), summand: column(value) };

  const rowCount = { value: expression('count(*)') };
  const measures = args.measures?.map((measure, i) => ({
    label: oneLine(measure),
    actual: total(measure),
    expected: total(args.source_measures?.[i] ?? measure),
    tolerance: toleranceAt(i),
  }));
  const counts = source ? [{ label: 'count(*)', actual: rowCount, expected: rowCount, tolerance: toleranceAt(0) }] : [];
  const [debit, credit] = args.balance ?? [];
  const test = {
    type: 'reconcile',
    source,
    measures: measures ?? counts,
    checksum: args.checksum?.map(column) ?? [],
    balance: debit &&
      credit && {
        label: `balance(${oneLine(debit)}, ${oneLine(credit)})`,
        actual: sum(debit),
        expected: sum(credit),
        tolerance: toleranceAt(-1),
      },
    isSummary: args.source_measures !== undefined,
    where: expression(tools.condition),
    key: args.key?.map(column) ?? [],
    time: args.time_column && column(args.time_column),
    sourceTime: args.source_time_column && column(args.source_time_column),
    sourceZone: args.source_time_zone,
    sample: args.sample,
    window: args.window,
    recheckSeconds: args.recheck_seconds ?? 5,
  } as const;
  return [[subject, test]];
}

export const RECONCILE_AUDITS = { reconcile: builtin(ARGUMENTS, reconciliationOf, findFault) };
