import type { CommonTableExpr, WithClause } from 'libpg-query';
import { as } from '../tree.ts';
import { positional, renamed } from './fields.ts';
import { chainOf, reach, type Scope } from './scope.ts';
import { selectRelation } from './select.ts';
import { derive, deriveUnordered, unclear, type Relation, type Term } from './term.ts';

/** Analyses each CTE once, however often it is read. */
export function declareCtes({ ctes = [], recursive }: WithClause, scope: Scope): void {
  const known = scope.level.ctes;
  const expressions = ctes.map((node) => as(node, 'CommonTableExpr') ?? unclear('a CTE'));
  const settle = (cte: CommonTableExpr): Relation => {
    if (cte.search_clause || cte.cycle_clause) unclear('SEARCH or CYCLE');
    const { rows, fields } = recursive
      ? recursiveRelation(cte, scope)
      : selectRelation(as(cte.ctequery, 'SelectStmt'), scope);
    const relation = { rows: derive(cte.ctematerialized, [rows]), fields: renamed(fields, cte.aliascolnames) };
    known.set(cte.ctename ?? '', () => relation);
    return relation;
  };
  if (!recursive) {
    expressions.forEach(settle);
    return;
  }
  // Under RECURSIVE, a CTE may read one that comes after it.
  for (const cte of expressions) known.set(cte.ctename ?? '', () => settle(cte));
  for (const { ctename = '' } of expressions) known.get(ctename)?.();
}

export function findCte(scope: Scope, name: string): Relation | undefined {
  for (const [distance, { level }] of chainOf(scope).entries()) {
    const relation = level.ctes.get(name)?.();
    if (!relation) continue;
    // Its outer references are counted from where it is declared, so the distance to there is part of its meaning.
    return { ...relation, rows: reach(scope, distance, { term: derive('cte', [relation.rows]), isSure: false }) };
  }
  return undefined;
}

/** A column as the previous round left it. Its bit shows which terms read it. */
interface Carried {
  readonly name: string;
  readonly term: Term;
}

function recursiveRelation({ ctename = '', ctequery, aliascolnames }: CommonTableExpr, scope: Scope): Relation {
  const { level, context } = scope;
  let carried: Carried[] | undefined;
  level.ctes.set(ctename, () => unclear('a recursive reference'));
  const union = selectRelation(as(ctequery, 'SelectStmt'), scope, (anchor) => {
    level.ctes.set(ctename, () => {
      carried ??= positional(renamed(anchor.fields, aliascolnames)).map(({ name = unclear('a recursive column') }) => ({
        name,
        term: { hash: derive(['carried', name]).hash, reads: context.spareBit() },
      }));
      if (new Set(carried.map(({ name }) => name)).size < carried.length) unclear('recursive columns of one name');
      return { rows: derive('previous round'), fields: carried };
    });
  });
  if (!carried) return union;

  const rules = carried.map(({ name, term }, i) => ({
    bit: term.reads,
    term: derive(['rule', name], [union.fields[i]?.term]),
  }));
  const allBits = rules.reduce((bits, { bit }) => bits | bit, 0n);
  /** Joins to a term the rule of every column that feeds it, in any number of rounds. */
  const closed = (term: Term): Term => {
    const needed = new Set(rules.filter(({ bit }) => term.reads & bit));
    for (const rule of needed) for (const next of rules) if (rule.term.reads & next.bit) needed.add(next);
    const { hash, reads } = derive('recursive', [
      term,
      deriveUnordered(
        'rules',
        Array.from(needed, (rule) => rule.term),
      ),
    ]);
    return { hash, reads: reads & ~allBits };
  };
  return { rows: closed(union.rows), fields: union.fields.map((field) => ({ ...field, term: closed(field.term) })) };
}
