import type { Node } from 'libpg-query';
import { as, nameParts } from '../sql/tree.ts';
import { DAY } from '../time/unit.ts';
import { castType, childrenOf, functionName, wordOf } from './syntax.ts';

/** `assumed` is a timestamptz made from a local time. Turning it back undoes the session's zone. */
export type TimeType = 'timestamptz' | 'assumed' | 'timestamp' | 'date' | 'interval';

/** One read of a stored column, or a series that the query generates. */
export interface Leaf {
  readonly name: string;
  /** Generated between the batch's bounds. */
  readonly isSeries?: true;
}

/** A leaf, or a bound of the batch. `earlier` is its start, moved back. */
export type Origin = Leaf | 'start' | 'earlier' | 'end';

/** What the rules need to know of an expression. */
export interface Value {
  readonly type?: TimeType;
  /** What it is computed from, each with the span of time that it no longer tells apart; 0 if it lost nothing. */
  readonly origins: ReadonlyMap<Origin, number>;
}

export function valueFrom(origin: Origin, type?: TimeType): Value {
  return { type, origins: new Map([[origin, 0]]) };
}

/** One of several values, as in COALESCE or UNION. */
export function either(values: readonly Value[]): Value {
  const origins = new Map<Origin, number>();
  for (const value of values)
    for (const [origin, blur] of value.origins) origins.set(origin, Math.min(blur, origins.get(origin) ?? Infinity));
  const types = values.map(({ type }) => type);
  return { type: types.includes('timestamptz') ? 'timestamptz' : types.find(Boolean), origins };
}

export function isBound(origin: Origin): origin is Exclude<Origin, Leaf> {
  return typeof origin === 'string';
}

/** From the catalog's spelling or the parser's. */
export function timeTypeOf(type: string): TimeType | undefined {
  if (/^timestamp(tz|(\(\d\))? with time zone)$/.test(type)) return 'timestamptz';
  if (/^timestamp((\(\d\))? without time zone)?$/.test(type)) return 'timestamp';
  return type === 'date' || type === 'interval' ? type : undefined;
}

/** The shortest that each can be. */
const SPANS: Readonly<Record<string, number>> = {
  hour: DAY / 24,
  day: DAY,
  week: 7 * DAY,
  month: 28 * DAY,
  quarter: 90 * DAY,
  year: 365 * DAY,
};

function spanOf(unit: string): number {
  return Object.entries(SPANS).find(([name]) => unit.startsWith(name))?.[1] ?? 0;
}

const INSTANTS = /^(now|(transaction|statement|clock)_timestamp|to_timestamp)$/;
const KEEPS_TYPE = /^(min|max|any_value|lag|lead|(first|last|nth)_value)$/;

/** The value of an expression that is no column, constant or subquery, given a way to find those of its parts. */
export function derive(node: Node, valueOf: (part: Node | undefined) => Value): Value {
  const [cast, call, operation] = [as(node, 'TypeCast'), as(node, 'FuncCall'), as(node, 'A_Expr')];
  if (cast) {
    const { type: from, origins } = valueOf(cast.arg);
    const to = timeTypeOf(castType(cast));
    return { type: to === 'timestamptz' && from && from !== to ? 'assumed' : to, origins };
  }
  if (call) return deriveCall(functionName(call), wordOf(call.args?.[0]) ?? '', (call.args ?? []).map(valueOf));
  if (operation) {
    const [left, right] = [valueOf(operation.lexpr), valueOf(operation.rexpr)];
    const operator = nameParts(operation.name).at(-1);
    const { origins } = either([operator === '-' ? movedBack(left) : left, right]);
    if (operation.kind === 'AEXPR_NULLIF') return { type: left.type, origins };
    return { type: arithmeticType(operator, left.type, right.type), origins };
  }
  const branching = as(node, 'CaseExpr');
  if (branching) {
    const branches = (branching.args ?? []).map((branch) => as(branch, 'CaseWhen')?.result);
    return either([...branches, branching.defresult].map(valueOf));
  }
  const parts = either(childrenOf(node).map(valueOf));
  if ('CoalesceExpr' in node || 'MinMaxExpr' in node) return parts;
  const isNow = as(node, 'SQLValueFunction')?.op?.startsWith('SVFOP_CURRENT_TIMESTAMP');
  return { type: isNow ? 'timestamptz' : undefined, origins: parts.origins };
}

function deriveCall(name: string, unit: string, args: readonly Value[]): Value {
  const all = either(args);
  const [first, second] = args.map(({ type }) => type);
  switch (name) {
    case 'date_trunc': {
      const type = args.length > 2 ? 'timestamptz' : second === 'date' ? 'assumed' : second;
      return { type, origins: blurred(movedBack(all), spanOf(unit)) };
    }
    case 'extract':
    case 'date_part':
      // The other fields come round again, so they gather rows of many intervals.
      return { origins: blurred(all, /^(epoch|julian|doy|days?)$/.test(unit) ? 0 : Infinity) };
    case 'timezone':
      return { ...all, type: second && (second === 'timestamp' ? 'timestamptz' : 'timestamp') };
    case 'date_bin':
      return { ...all, type: second === 'date' ? undefined : second };
    case 'date':
    case 'to_date':
    case 'make_date':
      return { ...all, type: 'date' };
    case 'generate_series': {
      const type = first === 'date' ? 'assumed' : first;
      return [...all.origins.keys()].some(isBound) ? valueFrom({ name, isSeries: true }, type) : { ...all, type };
    }
    default: {
      // With a format, to_timestamp reads a local time.
      if (INSTANTS.test(name)) return { ...all, type: args.length > 1 ? 'assumed' : 'timestamptz' };
      return { ...all, type: KEEPS_TYPE.test(name) ? first : undefined };
    }
  }
}

function arithmeticType(operator?: string, left?: TimeType, right?: TimeType): TimeType | undefined {
  if (operator === '*') return left === 'interval' ? left : right;
  if (operator !== '+' && operator !== '-') return undefined;
  const [moment, shift] = left === 'interval' ? [right, left] : [left, right];
  if (shift === 'interval') return moment === 'date' ? 'timestamp' : moment;
  return shift === undefined && operator === '+' ? moment : undefined;
}

function movedBack({ type, origins }: Value): Value {
  return { type, origins: new Map(Array.from(origins, ([from, blur]) => [from === 'start' ? 'earlier' : from, blur])) };
}

function blurred({ origins }: Value, span: number): Value['origins'] {
  return new Map(Array.from(origins, ([origin, blur]) => [origin, Math.max(blur, span)]));
}
