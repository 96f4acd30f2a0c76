import type { A_Expr, FuncCall, Node } from 'libpg-query';
import { as, findAll, nameParts } from '../../sql/tree.ts';
import type { Rule } from '../rule.ts';
import { castType, functionName, wordOf } from '../syntax.ts';
import type { TimeType } from '../value.ts';

type TypeOf = (node: Node | undefined) => TimeType | undefined;

interface Use {
  readonly what: string;
  readonly location: number | undefined;
  readonly remedy?: string;
}

/** A view runs in its reader's session, where tidemark's own time zone does not hold. */
export const zoneDependentView: Rule = {
  name: 'zone_dependent_view',
  byDefault: 'everywhere',
  check({ definition, query: analyse }) {
    const query = definition.kind.name === 'VIEW' ? analyse() : undefined;
    if (!query) return [];
    return query.blocks
      .flatMap((block) =>
        block.nodes.flatMap((node) => useOfZone(node, (part) => query.valueOf(part, block).type) ?? []),
      )
      .map(({ what, location, remedy = "Convert the timestamptz first: (value AT TIME ZONE 'UTC')." }) => ({
        ...query.placeOf(location),
        message: `${what} depends on the time zone of whoever reads this view`,
        remedy,
      }));
  },
};

function useOfZone(node: Node, typeOf: TypeOf): Use | undefined {
  const [cast, call, operation] = [as(node, 'TypeCast'), as(node, 'FuncCall'), as(node, 'A_Expr')];
  if (call) return useInCall(call, typeOf);
  if (operation) return useInComparison(operation, typeOf);
  if (cast && /^(date|timestamp|time|timetz|text|varchar)$/.test(castType(cast)) && typeOf(cast.arg) === 'timestamptz')
    return { what: `the cast of a timestamptz to ${castType(cast)}`, location: cast.location };
  const { op = '', location } = as(node, 'SQLValueFunction') ?? {};
  const [, keyword] = /^SVFOP_(CURRENT_DATE|CURRENT_TIME|LOCALTIME|LOCALTIMESTAMP)(?:_N)?$/.exec(op) ?? [];
  const remedy = "Name the zone: now() AT TIME ZONE 'UTC', cast to the type that you need.";
  return keyword === undefined ? undefined : { what: keyword.toLowerCase(), location, remedy };
}

function useInCall(call: FuncCall, typeOf: TypeOf): Use | undefined {
  const { args = [], location } = call;
  const [name, [first, second]] = [functionName(call), args];
  switch (name) {
    case 'date_trunc':
    case 'date_part':
    case 'extract': {
      // Zones differ by whole minutes.
      const isSameEverywhere = name === 'date_trunc' ? /^(micro|milli|sec|min)/ : /^(micro|milli|sec|epoch)/;
      const isZoned = args.length === 2 && typeOf(second) === 'timestamptz';
      return isZoned && !isSameEverywhere.test(wordOf(first) ?? '')
        ? { what: `${name}() of a timestamptz`, location }
        : undefined;
    }
    case 'date':
    case 'to_char':
      return typeOf(first) === 'timestamptz' ? { what: `${name}() of a timestamptz`, location } : undefined;
    case 'timezone':
      if (args.length === 1) {
        // The parser gives AT LOCAL no location of its own.
        const [column] = findAll(first, 'ColumnRef');
        return {
          what: 'AT LOCAL',
          location: column?.location ?? location,
          remedy: "Name the zone: AT TIME ZONE 'UTC'.",
        };
      }
      return typeOf(second) === 'date'
        ? { what: 'AT TIME ZONE on a date', location, remedy: 'Cast the date to timestamp first.' }
        : undefined;
    default:
      return undefined;
  }
}

function useInComparison({ kind, name, lexpr, rexpr, location }: A_Expr, typeOf: TypeOf): Use | undefined {
  if (kind === 'AEXPR_OP' && !/^(=|<>|[<>]=?)$/.test(nameParts(name).at(-1) ?? '')) return undefined;
  const types = [lexpr, ...(as(rexpr, 'List')?.items ?? [rexpr])].map(typeOf);
  const local = types.find((type) => type === 'date' || type === 'timestamp');
  return local && types.includes('timestamptz')
    ? { what: `comparing a timestamptz with a ${local}`, location }
    : undefined;
}
