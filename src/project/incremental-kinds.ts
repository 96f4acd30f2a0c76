import { z } from 'zod';
import { fail } from '../errors.ts';
import type { IncrementalKind, Increments } from '../model/kind.ts';
import { buildsOnOldRow } from '../model/when-matched.ts';
import { Phrase } from '../sql/phrase.ts';
import type { Template } from '../sql/template.ts';
import type { Config } from './config.ts';
import * as header from './header.ts';
import { expandMacros } from './macros.ts';
import { changePolicy, cron } from './shared-fields.ts';
import { harmless, keyed } from './validate.ts';

export interface KindContext {
  readonly written: Phrase;
  readonly config: Config;
  /** The header's `partitioned_by`. */
  readonly partitionedBy?: Phrase;
  readonly read: <Schema extends z.ZodObject>(schema: Schema) => z.output<Schema> | undefined;
}

const COMMON = {
  batch_size: header.positiveNumber.optional(),
  batch_concurrency: harmless,
  forward_only: header.flag.optional(),
  disable_restatement: header.flag.optional(),
  on_destructive_change: header.lowerText.pipe(changePolicy).optional(),
  on_additive_change: header.lowerText.pipe(changePolicy).optional(),
  auto_restatement_cron: cron.optional(),
};
const lookback = header.wholeNumber.pipe(z.number().max(100_000, 'expected at most 100000')).optional();
const column = header.field(header.columnOf, 'a column');

const TimeRange = keyed({
  time_column: header.field((value) => {
    const [first, format, extra] = value.items();
    const name = first && !extra ? header.columnOf(first) : undefined;
    return name === undefined ? undefined : { name, format: format && header.textOf(format) };
  }, "a column, or (column, 'format')"),
  ...COMMON,
  lookback,
  auto_restatement_intervals: header.positiveNumber.optional(),
  partition_by_time_column: harmless,
});
const UniqueKey = keyed({
  unique_key: header.expressions,
  when_matched: header.phrase
    .transform((value) => value.inside() ?? value)
    .refine(({ keyword }) => keyword === 'when', 'expected (WHEN MATCHED THEN …)')
    .optional(),
  merge_filter: header.phrase.optional(),
  ...COMMON,
  lookback,
});
const Partition = keyed({ ...COMMON, lookback });
const Unmanaged = keyed({ ...COMMON, insert_overwrite: header.flag.default(false) });

const SCD = {
  unique_key: header.expressions,
  valid_from_name: column.default('valid_from'),
  valid_to_name: column.default('valid_to'),
  invalidate_hard_deletes: header.flag.default(false),
  time_data_type: header.lowerText
    .pipe(
      z
        .string()
        .regex(/^(date|timestamp(tz)?( ?\(\d\))?( with(out)? time zone)?)$/, 'expected date, timestamp or timestamptz'),
    )
    .default('timestamp'),
  ...COMMON,
};
const ScdByTime = keyed({
  ...SCD,
  updated_at_name: column.default('updated_at'),
  updated_at_as_valid_from: header.flag.default(false),
});
const ScdByColumn = keyed({
  ...SCD,
  columns: header.expressions,
  updated_at_name: column.optional(),
  execution_time_as_valid_from: header.flag.default(false),
});

type Common = z.output<z.ZodObject<typeof COMMON>> & { lookback?: number; auto_restatement_intervals?: number };

function incrementsOf(kind: Common, { written, config }: KindContext, defaults: Increments = {}): Increments {
  const { auto_restatement_cron: restatementCron, auto_restatement_intervals: intervals } = kind;
  const disablesRestatement = kind.disable_restatement ?? defaults.disablesRestatement;
  if (intervals !== undefined && !restatementCron)
    fail(written, 'auto_restatement_intervals has no effect alone', 'Add auto_restatement_cron.');
  if (restatementCron && disablesRestatement)
    fail(written, 'auto_restatement_cron cannot restate this model', 'Set disable_restatement false.');
  return {
    batchSize: kind.batch_size,
    lookback: kind.lookback,
    disablesRestatement,
    isForwardOnly: kind.forward_only ?? defaults.isForwardOnly,
    onDestructiveChange: kind.on_destructive_change ?? config.model_defaults.on_destructive_change,
    onAdditiveChange: kind.on_additive_change ?? config.model_defaults.on_additive_change,
    autoRestatement: restatementCron === undefined ? undefined : { cron: restatementCron, intervals },
  };
}

const KEEPS_HISTORY = { isForwardOnly: true, disablesRestatement: true };

/** Variables are filled in already, so only the time macros are left. */
const templateOf = (phrase: Phrase): Template => expandMacros(phrase, { variables: new Map() });

/** A name in a string is a column too. */
function expressionOf(phrase: Phrase): Template {
  const { file, line, isString } = phrase;
  return templateOf(isString ? Phrase.of({ file, line, text: header.textOf(phrase) }) : phrase);
}

/** SQLMesh has `SET target.total = …`, where PostgreSQL takes only the column. */
function withBareTargets(clauses: Phrase): Phrase {
  const { tokens, file, line, text } = clauses;
  const origin = tokens[0]?.start ?? 0;
  let bare = text;
  for (let i = 0; i < tokens.length; i = clauses.endOfGroup(i)) {
    const [before, qualifier, dot, , equals] = tokens.slice(i, i + 5);
    const words = [before, qualifier, dot, equals].map((token) => token?.text.toLowerCase()).join(' ');
    if (!qualifier || !dot || !/^(set|,) "?target"? \. =$/.test(words)) continue;
    bare =
      bare.slice(0, qualifier.start - origin) + ' '.repeat(dot.end - qualifier.start) + bare.slice(dot.end - origin);
  }
  return Phrase.of({ file, line, text: bare });
}

function byPartition(kind: Common, context: KindContext, defaults: Increments): IncrementalKind {
  const { written, partitionedBy } = context;
  const keys = partitionedBy?.items().map(expressionOf) ?? [];
  if (keys.length === 0)
    fail(
      written,
      'this kind replaces partitions, and the model has none',
      'Add partitioned_by to MODEL, or use kind FULL.',
    );
  return { name: 'INCREMENTAL_BY_PARTITION', keys, ...incrementsOf(kind, context, defaults) };
}

function scdOf(kind: z.output<z.ZodObject<typeof SCD>>, context: KindContext) {
  return {
    keys: kind.unique_key.map(expressionOf),
    validFrom: kind.valid_from_name,
    validTo: kind.valid_to_name,
    timeType: kind.time_data_type,
    invalidatesHardDeletes: kind.invalidate_hard_deletes,
    ...incrementsOf(kind, context, KEEPS_HISTORY),
  };
}

function scdByTime(context: KindContext): IncrementalKind | undefined {
  const kind = context.read(ScdByTime);
  const own = kind && { updatedAt: kind.updated_at_name, datesFirstVersion: kind.updated_at_as_valid_from };
  return kind && own && { name: 'SCD_TYPE_2_BY_TIME', ...scdOf(kind, context), ...own };
}

/** By the name that a header uses. Each gives nothing if the kind has problems. */
export const INCREMENTAL_KINDS: Readonly<Record<string, (context: KindContext) => IncrementalKind | undefined>> = {
  INCREMENTAL_BY_TIME_RANGE(context) {
    const kind = context.read(TimeRange);
    if (!kind) return undefined;
    const { name: timeColumn, format: timeFormat = context.config.time_column_format } = kind.time_column;
    return { name: 'INCREMENTAL_BY_TIME_RANGE', timeColumn, timeFormat, ...incrementsOf(kind, context) };
  },
  INCREMENTAL_BY_UNIQUE_KEY(context) {
    const kind = context.read(UniqueKey);
    if (!kind) return undefined;
    const clauses = kind.when_matched && withBareTargets(kind.when_matched);
    const whenMatched = clauses && templateOf(clauses);
    const addsUp = whenMatched !== undefined && buildsOnOldRow(whenMatched);
    if (addsUp && kind.lookback)
      fail(
        whenMatched,
        'when_matched computes from the old row, so lookback would count an interval twice',
        'Remove lookback, or keep the rows of each interval in a time-range model with lookback, and add them up in a model that reads it.',
      );
    return {
      name: 'INCREMENTAL_BY_UNIQUE_KEY',
      keys: kind.unique_key.map(expressionOf),
      whenMatched,
      mergeFilter: kind.merge_filter && templateOf(kind.merge_filter),
      ...(addsUp && { addsUp }),
      ...incrementsOf(kind, context),
    };
  },
  INCREMENTAL_BY_PARTITION(context) {
    const kind = context.read(Partition);
    return kind && byPartition(kind, context, { isForwardOnly: true });
  },
  INCREMENTAL_UNMANAGED(context) {
    const kind = context.read(Unmanaged);
    if (kind?.insert_overwrite) return byPartition(kind, context, KEEPS_HISTORY);
    return kind && { name: 'INCREMENTAL_UNMANAGED', ...incrementsOf(kind, context, KEEPS_HISTORY) };
  },
  SCD_TYPE_2: scdByTime,
  SCD_TYPE_2_BY_TIME: scdByTime,
  SCD_TYPE_2_BY_COLUMN(context) {
    const kind = context.read(ScdByColumn);
    return (
      kind && {
        name: 'SCD_TYPE_2_BY_COLUMN',
        ...scdOf(kind, context),
        updatedAt: kind.updated_at_name,
        tracked: kind.columns.some((item) => header.textOf(item) === '*') ? undefined : kind.columns.map(expressionOf),
        datesFirstVersion: kind.execution_time_as_valid_from,
      }
    );
  },
};
