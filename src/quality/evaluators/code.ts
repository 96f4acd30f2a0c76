import { timeSpanOf } from '../../assets/context-parts.ts';
import { PLACE_COLUMN } from '../../assets/protocol.ts';
import { withReader } from '../../assets/reader.ts';
import { required } from '../../errors.ts';
import type { TestOf } from '../../model/check.ts';
import { modelsIn, type Template } from '../../sql/template.ts';
import { identifier, literal, sql } from '../../sql/text.ts';
import { fromBatch, renderIn } from '../scope.ts';
import { counted, type Evaluator } from './evaluator.ts';

/** The setting, local to the transaction, in which `measure` leaves the bad rows for `culprits`. */
const settingOf = ({ code }: TestOf<'code'>) => `tidemark.check_${Buffer.from(code.name).toString('hex')}`;

const NUMBER = /^-?\d+(\.\d+)?$/;

/** A check in TypeScript. Its queries run in the batch's transaction, so it sees the rows before anyone else can. */
export const code: Evaluator<TestOf<'code'>> = {
  // No query shows what the code found. This one lets a plan compile its deps.
  findings: (test, scope) => renderIn(test.reads, scope),
  probe: () => ({}),

  async measure(test, { tx }, scope) {
    const { name } = required(scope.model, 'checked model');
    const { sources, reads } = test;
    const place = scope.isSieving ? sql`, ctid AS ${identifier(PLACE_COLUMN)}` : sql``;
    const readable = {
      models: [name, ...modelsIn(reads)],
      sources,
      thisModel: name,
      render: (query: Template) => renderIn(query, scope),
      batch: sql`SELECT *${place} ${fromBatch(scope)}`,
    };
    const [first, last] = [scope.spans?.[0], scope.spans?.at(-1)];
    const interval = first && last && timeSpanOf({ start: first.start, end: last.end }, scope.bindings.times.zone);
    const { count, sample, places, outcome } = await withReader(tx, test.code, readable, (services) =>
      required(scope.runner, 'runner').run('check', test.code, { interval }, { services }),
    );
    if (places.length > 0) await tx.rows('SELECT set_config($1, $2::tid[]::text, true)', [settingOf(test), places]);
    if (!outcome)
      return [{ ...counted('bad rows', count, 'row fails', 'rows fail'), sample: count ? sample : undefined }];

    const { passed, expected, actual } = outcome;
    const [difference] = [expected, actual].every((value) => NUMBER.test(value ?? ''))
      ? await tx.rows<{ variance: string }>('SELECT $1::numeric - $2::numeric AS variance', [actual, expected])
      : [];
    const variance = difference?.variance ?? null;
    return [
      {
        measure: 'outcome',
        expected,
        actual,
        variance,
        outcome: passed ? 'it passes' : 'it does not pass',
        isBreach: !passed,
      },
    ];
  },

  culprits: (test) => sql`SELECT unnest(CAST(current_setting(${literal(settingOf(test))}) AS tid[]))`,
};
