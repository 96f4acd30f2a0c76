import type { TestOf } from '../../model/check.ts';
import { join, sql } from '../../sql/text.ts';
import { findUnmetColumns } from '../../warehouse/describe.ts';
import { typedNull } from '../../warehouse/relations.ts';
import { listSome } from '../../words.ts';
import { counted, type Evaluator } from './evaluator.ts';

/** The columns of a source's contract. */
export const columns: Evaluator<TestOf<'columns'>> = {
  findings: (test, { table }) =>
    sql`SELECT * FROM (SELECT ${join(test.columns.map(typedNull))}) AS promised, ${table} AS found LIMIT 0`,
  probe: () => ({}),
  async measure(test, { tx }, { table }) {
    const unmet = (await findUnmetColumns(tx, table, test.columns)).map(({ fault }) => fault);
    const { count, ...figures } = counted('unmet columns', unmet.length, 'column differs', 'columns differ');
    return [{ ...figures, outcome: listSome(unmet) || figures.outcome }];
  },
};
