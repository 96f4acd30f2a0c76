import type { Node } from 'libpg-query';
import { Problems } from '../errors.ts';
import { parseStatement } from '../sql/parse.ts';
import type { Template } from '../sql/template.ts';
import { as, findAll, nameParts } from '../sql/tree.ts';

/**
 * Whether merging an interval again may give another row than merging it once. No condition lifts that: a batch that
 * spans old and new intervals passes it, and brings the old rows along.
 */
export function buildsOnOldRow(clauses: Template): boolean {
  const merge = { ...clauses, text: `MERGE INTO target USING source ON TRUE ${clauses.text}` };
  // The plan reports clauses that do not parse.
  const tree = new Problems().attempt(() => parseStatement(merge));
  const assignments = findAll(tree, 'MergeWhenClause').flatMap(({ targetList = [] }) => targetList);
  return assignments.some((assignment) => {
    const { name = '', val } = as(assignment, 'ResTarget') ?? {};
    return !onlyChooses(val, name);
  });
}

/** The value is a new one or the column's own old one, as with `greatest(target.n, source.n)`. */
function onlyChooses(value: Node | undefined, column: string): boolean {
  const references = findAll(value, 'ColumnRef').map(({ fields }) => nameParts(fields));
  if (!references.some(([qualifier]) => qualifier === 'target')) return true;
  if (as(value, 'ColumnRef')) return references[0]?.[1] === column;
  return choicesOf(value)?.every((choice) => onlyChooses(choice, column)) ?? false;
}

function choicesOf(value: Node | undefined): (Node | undefined)[] | undefined {
  const [cases, logic, cast] = [as(value, 'CaseExpr'), as(value, 'BoolExpr'), as(value, 'TypeCast')];
  const several = as(value, 'MultiAssignRef');
  if (cases) return [...(cases.args ?? []).map((branch) => as(branch, 'CaseWhen')?.result), cases.defresult];
  if (logic) return logic.boolop === 'NOT_EXPR' ? undefined : logic.args;
  if (cast) return [cast.arg];
  if (several) return as(several.source, 'RowExpr')?.args?.filter((_, i) => i + 1 === several.colno);
  return (as(value, 'MinMaxExpr') ?? as(value, 'CoalesceExpr'))?.args;
}
