// Audits that hold rows against their own history.
import { z } from 'zod';
import { DISTRIBUTION_MEASURES, type AnomalyTest, type Measure } from '../../model/anomaly.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { parsePercent } from '../contract-fields.ts';
import { columnOf, expressions, field, flag, phrase, positiveNumber, relationOf, text, texts } from '../header.ts';
import { reading } from '../validate.ts';
import { builtin, type AuditTools, type Finding } from './builtin.ts';

const DEFAULT_HISTORY = 7;
const MAX_WINDOW = 1000;

const aboveZero = (written: string) => (/^\d*\.?\d+$/.test(written) && Number(written) ? Number(written) : undefined);
const count = positiveNumber.pipe(z.number().min(3, 'expected at least 3').max(MAX_WINDOW, `at most ${MAX_WINDOW}`));

const SETTINGS = {
  sigma: text.transform(reading(aboveZero, 'a number above 0')).default(3),
  window: count.optional(),
  min_history: count.optional(),
  min_change: text.transform(reading(parsePercent, "a share such as '10%'")).optional(),
  time_column: field(columnOf, 'a column').optional(),
  allow_empty: flag.default(false),
};
type Settings = z.output<z.ZodObject<typeof SETTINGS>>;

function findFault({ window, min_history }: Settings): string | undefined {
  return (min_history ?? 0) > (window ?? Infinity) ? 'min_history cannot be more than window' : undefined;
}

function anomaly(settings: Settings, tools: AuditTools, measures?: readonly Measure[], column?: Phrase): Finding {
  const { sigma, window, min_history, min_change, time_column, allow_empty } = settings;
  const test: AnomalyTest = {
    type: 'anomaly',
    measures,
    column: column && tools.expression(column.text),
    where: tools.expression(tools.condition),
    timeColumn: time_column,
    sigma,
    window,
    minHistory: min_history ?? Math.min(DEFAULT_HISTORY, window ?? Infinity),
    minChange: min_change && min_change / 100,
    allowsEmpty: allow_empty,
  };
  return [column?.text ?? (tools.condition === 'TRUE' ? '' : tools.condition), test];
}

const measures = texts
  .transform((names) => names.map((name) => name.toLowerCase()))
  .pipe(z.array(z.enum(DISTRIBUTION_MEASURES)).min(1, 'expected at least one'));

export const ANOMALY_AUDITS = {
  volume_anomaly: builtin(SETTINGS, (settings, tools) => [anomaly(settings, tools, ['volume'])], findFault),
  freshness_anomaly: builtin(
    { ...SETTINGS, column: phrase },
    (args, tools) => [anomaly(args, tools, ['freshness'], args.column)],
    findFault,
  ),
  distribution_anomaly: builtin(
    { ...SETTINGS, column: phrase.optional(), columns: expressions.optional(), measures: measures.optional() },
    (args, tools) =>
      [args.column ?? [], args.columns ?? []].flat().map((column) => anomaly(args, tools, args.measures, column)),
    (args) => ((args.column ?? args.columns) ? findFault(args) : 'give column or columns'),
  ),
  schema_drift: builtin(
    {
      source: field(relationOf, 'the name of a table').optional(),
      stamp: text.optional(),
    },
    ({ source, stamp }) => [[source ?? '', { type: 'schema_drift', source, stamp }]],
  ),
};
