import type { Node } from 'libpg-query';
import { as } from '../sql/tree.ts';
import { inputsOf, type Block, type Query } from './query.ts';
import { nodesIn } from './syntax.ts';
import { either, isBound, type Origin, type Value } from './value.ts';

/** The rows that a block sees: the batch's, those and some before, all up to the batch's end, or all. */
export type Reach = 'batch' | 'lookback' | 'history' | 'all';

const TIGHTEST_FIRST: readonly Reach[] = ['batch', 'lookback', 'history'];

/** The reach that a block's own filters and series give it. */
export function ownReach(query: Query, block: Block, filters: readonly Node[] = block.conditions): Reach {
  const { origins } = either([...filters, ...block.generators].map((node) => query.valueOf(node, block)));
  if (origins.has('start')) return 'batch';
  return origins.has('earlier') ? 'lookback' : origins.has('end') ? 'history' : 'all';
}

export function reachOfBlocks(query: Query, time: ReadonlySet<Origin>): Map<Block, Reach> {
  const reaches = new Map<Block, Reach>();
  // Joining to the distinct keys of a batch narrows which rows are read, and not their time.
  const isKeyList = ({ select, outputs }: Block) =>
    (select.distinctClause ?? select.groupClause) !== undefined && !outputs.some((field) => comesFrom(field, time));
  for (const block of query.blocks) {
    const inputs = inputsOf(block).filter((input) => block.relations.length <= 1 || !isKeyList(input));
    const found = [ownReach(query, block), ...inputs.map((input) => reaches.get(input))];
    reaches.set(block, TIGHTEST_FIRST.find((reach) => found.includes(reach)) ?? 'all');
  }
  return reaches;
}

function comparisonsWithBounds(query: Query): Value[] {
  return query.blocks
    .flatMap((block) =>
      nodesIn(block.conditions)
        .filter((node) => as(node, 'A_Expr') ?? as(node, 'FuncCall'))
        .map((node) => query.valueOf(node, block)),
    )
    .filter(({ origins }) => [...origins.keys()].some(isBound));
}

/** A filter on `date_trunc('week', day)` puts each week whole into one batch, however short the intervals are. */
export function filteredSpan(query: Query): number {
  const blurs = comparisonsWithBounds(query).flatMap(({ origins }) =>
    [...origins].flatMap(([origin, blur]) => (isBound(origin) || blur === Infinity ? [] : [blur])),
  );
  return Math.max(0, ...new Set(blurs));
}

/** What places a row in time: the time column's origins, what is compared with the batch's bounds, and their equals. */
export function timeOrigins(query: Query, timeColumn: string): Set<Origin> {
  const time = new Set<Origin>();
  const add = ({ origins }: Value) => {
    for (const origin of origins.keys()) if (!isBound(origin)) time.add(origin);
  };
  query.root.outputs.filter(({ name }) => name === timeColumn).forEach(add);
  comparisonsWithBounds(query).forEach(add);
  for (const block of query.blocks) {
    const calls = block.nodes.filter((node) => as(node, 'FuncCall'));
    for (const origin of calls.flatMap((node) => [...query.valueOf(node, block).origins.keys()]))
      if (!isBound(origin) && origin.isSeries) time.add(origin);
  }
  for (let before = -1; before < time.size;) {
    before = time.size;
    for (const sides of query.equalities) if (sides.some((side) => comesFrom(side, time, 0))) sides.forEach(add);
  }
  return time;
}

/** Whether a value is computed from one of these origins, and still tells apart spans of the given length. */
export function comesFrom({ origins }: Value, wanted: ReadonlySet<Origin>, span = Infinity): boolean {
  return [...origins].some(([origin, blur]) => wanted.has(origin) && blur <= span);
}
