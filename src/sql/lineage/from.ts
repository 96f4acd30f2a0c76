import type { Alias, JoinExpr, Node, RangeFunction, RangeVar } from 'libpg-query';
import { as, nameParts, typeOf } from '../tree.ts';
import { columnName } from './column-name.ts';
import { findCte } from './ctes.ts';
import { expressionTerm } from './expression.ts';
import { findField, renamed, wholeRow } from './fields.ts';
import type { Item, Scope } from './scope.ts';
import { selectRelation } from './select.ts';
import { derive, deriveUnordered, unclear, type Field, type Relation, type Term } from './term.ts';

/** An entry of a FROM clause, with the names that it brings into scope. */
interface Source extends Relation {
  readonly items: readonly Item[];
}

/** Gives the clause's rows, and the scope of the rest of its SELECT. */
export function fromClause(entries: readonly Node[], empty: Scope): { rows: Term; scope: Scope } {
  let scope = empty;
  const rows = entries.map((entry) => {
    const source = sourceOf(entry, scope);
    scope = { ...scope, items: [...scope.items, ...source.items] };
    return source.rows;
  });
  return { rows: derive('from', rows), scope };
}

/** The items of `lateral` are those to the left, which only LATERAL and functions see. */
function sourceOf(node: Node | undefined, lateral: Scope): Source {
  if (!node) return unclear('an empty FROM item');
  if ('JoinExpr' in node) return joinSource(node.JoinExpr, lateral);
  if ('RangeVar' in node) return tableSource(node.RangeVar, lateral);
  if ('RangeFunction' in node) return functionSource(node.RangeFunction, lateral);
  if ('RangeSubselect' in node) {
    const { subquery, alias, lateral: isLateral } = node.RangeSubselect;
    const { rows, fields } = selectRelation(
      as(subquery, 'SelectStmt'),
      isLateral ? lateral : { ...lateral, items: [] },
    );
    return placed({ rows, fields: renamed(fields, alias?.colnames) }, lateral, { name: alias?.aliasname });
  }
  if ('RangeTableSample' in node) {
    const { relation, ...method } = node.RangeTableSample;
    const source = sourceOf(relation, lateral);
    // A sample goes by where rows are stored, which every column affects.
    return {
      ...source,
      rows: derive('sample', [source.rows, wholeRow(source.fields), expressionTerm(method, lateral)]),
    };
  }
  const { alias, ...table } = as(node, 'JsonTable') ?? as(node, 'RangeTableFunc') ?? unclear(typeOf(node));
  const rows = expressionTerm(table, lateral);
  return placed({ rows, fields: unknownFields(rows, alias) }, lateral, { name: alias?.aliasname });
}

/** Marks each field with its item's place in the clause. That tells the sides of a self-join apart, whatever their aliases. */
function placed({ rows, fields }: Relation, { level }: Scope, naming: Omit<Item, 'fields'>): Source {
  const position = level.itemCount++;
  // Under ROLLUP, even two columns of equal values come out differently.
  const copies = level.hasGroupBy ? new Map<string, number>() : undefined;
  const marked = fields.map((field) => {
    const copy = copies?.get(field.term.hash) ?? 0;
    copies?.set(field.term.hash, copy + 1);
    return { ...field, term: derive(['item', position, copy], [field.term]) };
  });
  return { rows, fields: marked, items: [{ ...naming, fields: marked }] };
}

function tableSource(table: RangeVar, scope: Scope): Source {
  const { alias, relname, schemaname, inh } = table;
  const cte = schemaname === undefined ? findCte(scope, relname ?? '') : undefined;
  const { rows, fields } = cte ?? scope.context.relation(table);
  return placed({ rows: inh ? rows : derive('only', [rows]), fields: renamed(fields, alias?.colnames) }, scope, {
    name: alias?.aliasname ?? relname,
    table: cte || alias ? undefined : table,
  });
}

function functionSource({ alias, lateral, ...range }: RangeFunction, scope: Scope): Source {
  const rows = expressionTerm(range, scope);
  const [call] = as(range.functions?.[0], 'List')?.items ?? [];
  const name = alias?.aliasname ?? columnName(call) ?? unclear('the name of a function');
  const path = nameParts(as(call, 'FuncCall')?.funcname);

  const isAlone = range.functions?.length === 1;
  const defined = range.coldeflist?.map((column) => as(column, 'ColumnDef')?.colname);
  const names = defined ?? (isAlone && scope.context.routine(path)?.isScalar ? [name] : undefined);
  if (!names) return placed({ rows, fields: unknownFields(rows, alias, name) }, scope, { name });
  const fields = [...names, ...(range.ordinality ? ['ordinality'] : [])].map((column, i) => ({
    name: column,
    term: derive(['output', i], [rows]),
  }));
  return placed({ rows, fields: renamed(fields, alias?.colnames) }, scope, { name });
}

/** The columns that an alias lists, then whatever else there may be. */
function unknownFields(rows: Term, alias: Alias | undefined, name?: string): Field[] {
  const listed = nameParts(alias?.colnames).map((column, i) => ({ name: column, term: derive(['output', i], [rows]) }));
  const term = derive(['outputs from', listed.length], [rows]);
  return [...listed, { term, isMany: true, alias: listed.length === 0 ? name : undefined }];
}

function joinSource(join: JoinExpr, lateral: Scope): Source {
  const left = sourceOf(join.larg, lateral);
  const right = sourceOf(join.rarg, { ...lateral, items: [...lateral.items, ...left.items] });
  const sides = [...left.items, ...right.items];

  const shared = new Set(join.isNatural ? commonNames(left.fields, right.fields) : nameParts(join.usingClause));
  const merged = Array.from(shared, (name) => {
    const terms = [left, right].map(({ fields }) => findField(fields, name)?.term ?? unclear('a column of USING'));
    return { name, term: derive('merged', terms) };
  });
  const rows = derive(
    ['join', join.jointype],
    [
      left.rows,
      right.rows,
      deriveUnordered(
        'using',
        merged.map(({ term }) => term),
      ),
      expressionTerm(join.quals, { ...lateral, items: sides }),
    ],
  );

  const others = [...left.fields, ...right.fields].filter(({ name }) => name === undefined || !shared.has(name));
  const fields = renamed([...merged, ...others], join.alias?.colnames);
  if (join.alias) return { rows, fields, items: [{ name: join.alias.aliasname, fields }] };
  const named = [...sides, { name: join.join_using_alias?.aliasname, fields: merged }].filter(
    ({ name }) => name !== undefined,
  );
  return { rows, fields, items: [...named.map((item): Item => ({ ...item, isJoined: true })), { fields }] };
}

function commonNames(left: readonly Field[], right: readonly Field[]): string[] {
  const namesOf = (fields: readonly Field[]) =>
    fields.map(({ name }) => name ?? unclear('the columns of a natural join'));
  const onRight = new Set(namesOf(right));
  return namesOf(left).filter((name) => onRight.has(name));
}
