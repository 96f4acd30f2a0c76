import type { Node, ResTarget } from 'libpg-query';
import { as, endsInStar } from '../../sql/tree.ts';
import { selectsOf, type Block } from '../query.ts';
import type { Rule } from '../rule.ts';

function targetsOf(block: Block | undefined): ResTarget[] {
  return (block?.select.targetList ?? []).flatMap((node) => as(node, 'ResTarget') ?? []);
}

export const noSelectStar: Rule = {
  name: 'no_select_star',
  byDefault: 'nowhere',
  check({ query: analyse }) {
    const query = analyse();
    if (!query) return [];
    return selectsOf(query.root)
      .flatMap(targetsOf)
      .filter(({ val }) => endsInStar(val))
      .map(({ location }) => ({
        ...query.placeOf(location),
        message: "the outermost SELECT has a *, so this model's columns change with those of its input",
        remedy: 'List the columns.',
      }));
  },
};

function isColumn(node: Node | undefined): boolean {
  const cast = as(node, 'TypeCast');
  return cast ? isColumn(cast.arg) : (as(node, 'ColumnRef') ?? as(node, 'A_Indirection')) !== undefined;
}

export const noAmbiguousProjections: Rule = {
  name: 'no_ambiguous_projections',
  byDefault: 'nowhere',
  check({ query: analyse }) {
    const query = analyse();
    if (!query) return [];
    return targetsOf(selectsOf(query.root)[0])
      .filter(({ name, val }) => name === undefined && !isColumn(val))
      .map(({ location }) => ({
        ...query.placeOf(location),
        message: 'this expression has no name, so PostgreSQL makes one up',
        remedy: 'Name it with AS.',
      }));
  },
};
