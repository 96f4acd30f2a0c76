import type { TypeName } from 'libpg-query';
import { displayName } from '../sql/names.ts';
import { parseStatement } from '../sql/parse.ts';
import type { Template } from '../sql/template.ts';
import { as, nameParts } from '../sql/tree.ts';

/** What a query that cannot be compiled still tells: its columns' names, and the types that it casts to. */
export function selectList(query: Template): { name: string; cast?: string }[] {
  let select = as(parseStatement(query), 'SelectStmt');
  while (select?.larg) select = select.larg;
  return (select?.targetList ?? []).flatMap((node) => {
    const target = as(node, 'ResTarget');
    const cast = as(target?.val, 'TypeCast');
    const name = target?.name ?? nameParts(as(cast?.arg ?? target?.val, 'ColumnRef')?.fields).at(-1);
    return name === undefined || name === '*' ? [] : [{ name, cast: cast?.typeName && typeText(cast.typeName) }];
  });
}

function typeText({ names, typmods = [], arrayBounds }: TypeName): string {
  const modifiers = typmods.map((node) => as(node, 'A_Const')?.ival?.ival ?? 0).join(', ');
  return `${displayName(...nameParts(names))}${modifiers && `(${modifiers})`}${arrayBounds ? '[]' : ''}`;
}
