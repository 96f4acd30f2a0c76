import type { FuncCall, Node, WindowDef } from 'libpg-query';
import { as } from '../../sql/tree.ts';
import { UNIT_LENGTH } from '../../time/unit.ts';
import { comesFrom, filteredSpan, reachOfBlocks, timeOrigins, type Reach } from '../batch-reach.ts';
import { inputsOf, locationOf, type Block, type Query } from '../query.ts';
import type { Rule } from '../rule.ts';
import { callsIn, equated, functionName, isAggregate, nodesIn } from '../syntax.ts';
import { either, type Origin, type Value } from '../value.ts';

/** One block of a query, with what is known of its place in time. */
interface Context {
  readonly query: Query;
  readonly block: Block;
  readonly reach: Reach;
  readonly time: ReadonlySet<Origin>;
  /** The longest period that always lies whole in one batch. */
  readonly interval: number;
  /** Its rows are the model's, and not something joined to them or tested against. */
  readonly isMain: boolean;
}

/** An operation that mixes the rows of several intervals. */
interface Mixing {
  readonly location: number | undefined;
  readonly what: string;
  readonly remedy: (timeColumn: string) => string;
}

export const batchDependentResult: Rule = {
  name: 'batch_dependent_result',
  byDefault: 'everywhere',
  check({ definition: { kind, schedule }, query: analyse }) {
    if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE' || kind.batchSize === 1) return [];
    const query = analyse();
    if (!query) return [];
    const time = timeOrigins(query, kind.timeColumn);
    const interval = Math.max(UNIT_LENGTH[schedule.unit], filteredSpan(query));
    const main = new Set([query.root]);
    for (const block of main) if (block.relations.length <= 1) for (const input of inputsOf(block)) main.add(input);
    const ignored = existenceTests(query);

    return [...reachOfBlocks(query, time)]
      .filter(([block, reach]) => reach !== 'all' && !ignored.has(block.select))
      .map(([block, reach]) => ({ query, block, reach, time, interval, isMain: main.has(block) }))
      .filter((context) => !isPinnedByOuterRow(context))
      .flatMap((context) => [...grouping(context), ...windows(context), ...distinct(context), ...limit(context)])
      .map(({ location, what, remedy }) => ({
        ...query.placeOf(location),
        message: `${what} spans the intervals of a batch, so its result depends on the batch size`,
        remedy: `${remedy(kind.timeColumn)}, or set batch_size 1, or use kind FULL.`,
      }));
  },
};

function existenceTests({ blocks }: Query): Set<unknown> {
  const links = blocks.flatMap(({ nodes }) => nodes.flatMap((node) => as(node, 'SubLink') ?? []));
  return new Set(links.map((link) => link.subLinkType === 'EXISTS_SUBLINK' && as(link.subselect, 'SelectStmt')));
}

/** Whether rows that agree on these keys always lie in one interval. */
function separatesIntervals(keys: readonly Value[], { query, time, reach, interval }: Context): boolean {
  // A query that reads from before the batch may well have the whole of a longer period.
  const span = reach === 'batch' ? interval : Number.MAX_VALUE;
  if (keys.some((key) => comesFrom(key, time, span))) return true;
  const known = new Set(either(keys).origins.keys());
  for (const sides of query.equalities)
    if (sides.some((side) => comesFrom(side, known)))
      for (const origin of either(sides).origins.keys()) known.add(origin);
  return query.grains.some(
    ({ key, row }) => key.every((leaf) => known.has(leaf)) && row.some((leaf) => time.has(leaf)),
  );
}

/** A correlated subquery whose time is compared with the outer row's sees the same rows in any batch. */
function isPinnedByOuterRow({ query, block, time, reach }: Context): boolean {
  const own = new Set(either(block.relations.flatMap(({ fields }) => fields)).origins.keys());
  const outer = new Set([...time].filter((origin) => !own.has(origin)));
  const pins = reach === 'batch' ? block.conditions.flatMap(equated) : block.conditions;
  const outerNames = new Set(block.outer?.relations.map(({ alias }) => alias));
  for (const { alias } of block.relations) outerNames.delete(alias);
  return nodesIn(pins).some((node) => {
    const table = as(as(node, 'ColumnRef')?.fields?.at(-2), 'String')?.sval;
    const isOuter = table !== undefined && outerNames.has(table);
    return 'ColumnRef' in node && comesFrom(query.valueOf(node, block), isOuter ? time : outer);
  });
}

function groupKeys(node: Node): Node[] {
  return (as(node, 'GroupingSet')?.content ?? as(node, 'RowExpr')?.args)?.flatMap(groupKeys) ?? [node];
}

function grouping(context: Context): Mixing[] {
  const { query, block, reach, time, isMain } = context;
  const { targetList = [], havingClause, groupClause = [] } = block.select;
  const aggregates = callsIn(targetList, havingClause).filter(isAggregate);
  const [first] = aggregates;
  if (!first && (groupClause.length === 0 || !isMain)) return [];
  // Grouping by a primary key lets a query select the other columns of its table.
  const selected = targetList.map((target) => as(target, 'ResTarget')?.val).filter((node) => as(node, 'ColumnRef'));
  const keys = [
    ...groupClause.flatMap(groupKeys).map((node) => query.keyOf(node, block, 'input')),
    ...selected.map((node) => query.valueOf(node, block)),
  ];
  if (separatesIntervals(keys, context)) return [];

  const allOfTime = (names: RegExp) =>
    aggregates.every((call) => names.test(functionName(call)) && comesFrom(query.valueOf(call.args?.[0], block), time));
  const findsFirstEver = reach === 'history' && allOfTime(/^min$/);
  const findsBounds = !isMain && groupClause.length === 0 && allOfTime(/^(min|max)$/);
  if (findsFirstEver || findsBounds) return [];
  return [
    {
      location: first?.location ?? locationOf(block),
      what: first ? `the aggregate ${functionName(first)}()` : 'this GROUP BY',
      remedy: (column) => `Group by ${column}, no coarser than the model's interval`,
    },
  ];
}

/** With what it takes from the named window that it refers to. */
function windowOf({ over = {} }: FuncCall, { select }: Block): WindowDef {
  const named = (select.windowClause ?? []).flatMap((node) => as(node, 'WindowDef') ?? []);
  let window = named.find(({ name }) => name === over.name) ?? over;
  // A window refers only to those before it.
  for (const base of named.toReversed())
    if (base.name === window.refname) window = { ...base, ...window, refname: base.refname };
  return window;
}

function windows(context: Context): Mixing[] {
  const { query, block, reach, time } = context;
  const { targetList, sortClause, distinctClause } = block.select;
  const isSafe = (call: FuncCall) => {
    const { partitionClause = [], orderClause = [], startOffset } = windowOf(call, block);
    const keys = partitionClause.map((node) => query.valueOf(node, block));
    if (separatesIntervals(keys, context)) return true;
    const order = as(orderClause[0], 'SortBy');
    const looksBack = order?.sortby_dir !== 'SORTBY_DESC' && comesFrom(query.valueOf(order?.node, block), time);
    const isShort = startOffset !== undefined || /^(lag|lead)$/.test(functionName(call));
    return looksBack && (reach === 'history' || (reach === 'lookback' && isShort));
  };
  return callsIn(targetList, sortClause, distinctClause)
    .filter((call) => call.over && !isSafe(call))
    .map((call) => ({
      location: call.location,
      what: `the window of ${functionName(call)}()`,
      remedy: (column) => `Add ${column} to PARTITION BY, or read the earlier rows that the window needs`,
    }));
}

function distinct(context: Context): Mixing[] {
  const { query, block, isMain } = context;
  // A plain DISTINCT is a list of one empty node.
  const on = block.select.distinctClause?.filter((node) => Object.keys(node).length > 0);
  if (!on || (on.length === 0 && !isMain)) return [];
  const keys = on.length > 0 ? on.map((node) => query.keyOf(node, block, 'output')) : block.outputs;
  if (keys.length === 0 || separatesIntervals(keys, context)) return [];
  const what = on.length > 0 ? 'DISTINCT ON' : 'DISTINCT';
  return [{ location: locationOf(block), what: `this ${what}`, remedy: (column) => `Add ${column} to the ${what}` }];
}

function limit({ block }: Context): Mixing[] {
  const { limitCount, limitOffset } = block.select;
  const count = as(limitCount, 'A_Const');
  const hasLimit = limitCount !== undefined && !count?.isnull;
  if (!hasLimit && !as(limitOffset, 'A_Const')?.ival?.ival) return [];
  return [
    {
      location: count?.location ?? locationOf(block),
      what: hasLimit ? 'this LIMIT' : 'this OFFSET',
      remedy: (column) => `Filter on row_number() OVER (PARTITION BY ${column} ORDER BY …) instead`,
    },
  ];
}
