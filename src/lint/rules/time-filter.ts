import { timeMacrosIn } from '../../sql/template.ts';
import { isRangeMacro } from '../../sql/time-macros.ts';
import { conjuncts } from '../../sql/tree.ts';
import { ownReach } from '../batch-reach.ts';
import { inputsOf, locationOf, selectsOf, type Block, type Query } from '../query.ts';
import type { Rule } from '../rule.ts';
import { isBound } from '../value.ts';

export const missingTimeFilter: Rule = {
  name: 'missing_time_filter',
  byDefault: 'everywhere',
  check({ definition: { kind, preStatements }, query: analyse }) {
    // A pre-statement may gather the batch's rows for the query.
    if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE' || preStatements.flatMap(timeMacrosIn).some(isRangeMacro)) return [];
    const query = analyse();
    if (!query) return [];
    const position = query.root.outputs.findIndex(({ name }) => name === kind.timeColumn);
    const isStampedByBatch = ({ outputs }: Block) => [...(outputs[position]?.origins.keys() ?? [])].some(isBound);
    const parts = unitedParts(query.root);
    return parts
      .filter((part) => selectsOf(part).some(({ relations }) => relations.length > 0))
      .filter((part) => !isStampedByBatch(part) && !isFiltered(query, part))
      .map((part) => ({
        ...query.placeOf(locationOf(part)),
        message: `${parts.length > 1 ? 'this part of the UNION' : 'this query'} has no filter on the batch's time, so it may read all of its input for every batch`,
        remedy: `Filter what ${kind.timeColumn} comes from with BETWEEN @start_dt AND @end_dt, or @start_date AND @end_date for a date.`,
      }));
  },
};

function unitedParts(block: Block): Block[] {
  return block.select.op === 'SETOP_UNION' ? block.branches.flatMap(unitedParts) : [block];
}

function isFiltered(query: Query, from: Block): boolean {
  const reached = new Set([from]);
  for (const block of reached) {
    if (ownReach(query, block, [...block.conditions, ...conjuncts(block.select.havingClause)]) !== 'all') return true;
    for (const next of [...inputsOf(block), ...block.subqueries]) reached.add(next);
  }
  return false;
}
