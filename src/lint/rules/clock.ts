import type { Node } from 'libpg-query';
import { as } from '../../sql/tree.ts';
import type { Rule } from '../rule.ts';
import { castType, functionName, wordOf } from '../syntax.ts';

export const clockInIncremental: Rule = {
  name: 'clock_in_incremental',
  byDefault: 'everywhere',
  check({ definition, query: analyse }) {
    const query = definition.kind.name.startsWith('INCREMENTAL') ? analyse() : undefined;
    if (!query) return [];
    return query.blocks
      .flatMap(({ nodes }) => nodes.flatMap((node) => clockIn(node) ?? []))
      .map(({ what, location }) => ({
        ...query.placeOf(location),
        message: `${what} reads the clock, so an interval's rows depend on when it was built`,
        remedy: "Use @end_dt or @end_date for the batch's time, or @execution_dt to record when it ran.",
      }));
  },
};

function clockIn(node: Node): { what: string; location?: number } | undefined {
  const [keyword, call, cast] = [as(node, 'SQLValueFunction'), as(node, 'FuncCall'), as(node, 'TypeCast')];
  const [, spelled] = /^SVFOP_(CURRENT_DATE|(?:CURRENT_|LOCAL)TIME(?:STAMP)?)/.exec(keyword?.op ?? '') ?? [];
  if (spelled) return { what: spelled.toLowerCase(), location: keyword?.location };
  const name = functionName(call);
  if (/^(now|timeofday|(transaction|statement|clock)_timestamp)$/.test(name))
    return { what: `${name}()`, location: call?.location };
  if (name === 'age' && call?.args?.length === 1) return { what: 'age() with one argument', location: call.location };
  const word = wordOf(cast?.arg) ?? '';
  if (cast && /^(date|time)/.test(castType(cast)) && /^(now|today|yesterday|tomorrow)$/.test(word))
    return { what: `'${word}'`, location: as(cast.arg, 'A_Const')?.location };
  return undefined;
}
