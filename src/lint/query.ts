import type { Alias, ColumnRef, JoinExpr, Node, RangeVar, SelectStmt } from 'libpg-query';
import { required, type Place } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { locationsIn, parseStatement, timeHolesIn } from '../sql/parse.ts';
import type { Template } from '../sql/template.ts';
import { placeOfIndex } from '../sql/tokens.ts';
import { as, conjuncts, nameParts } from '../sql/tree.ts';
import { callsIn, equated, impliedName, nodesIn } from './syntax.ts';
import { derive, either, timeTypeOf, valueFrom, type Leaf, type Value } from './value.ts';

export interface Field extends Value {
  readonly name: string;
}

/** An item of a FROM clause. */
interface Relation {
  readonly alias?: string;
  readonly fields: Field[];
  /** Its columns are unknown, so it gains a field for each name that nothing else has. */
  readonly isOpen?: boolean;
  readonly block?: Block;
}

/** One SELECT, or one set operation. */
export interface Block {
  readonly select: SelectStmt;
  readonly outer?: Block;
  readonly ctes: Map<string, Relation>;
  readonly relations: Relation[];
  /** What a bare name or a star reaches. */
  visible: Field[];
  outputs: Field[];
  /** The two sides of a set operation. */
  readonly branches: Block[];
  /** The subqueries in its expressions. */
  readonly subqueries: Block[];
  /** What its rows must pass: WHERE and the ON of each join. */
  readonly conditions: Node[];
  /** The arguments of the functions in its FROM clause, and of the series in its select list. */
  readonly generators: Node[];
  /** Its expressions, without those of its subqueries. */
  nodes: Node[];
}

export interface Table {
  readonly columns: readonly Column[];
  readonly grains: readonly (readonly string[])[];
}

const NOTHING: Value = { origins: new Map() };

/** A model's query with its names resolved. What cannot be resolved has no type and no origin. */
export class Query {
  /** Each after the blocks that it reads. */
  readonly blocks: Block[] = [];
  readonly root: Block;
  /** Pairs that a join or filter makes equal. */
  readonly equalities: Value[][] = [];
  /** For each table read whose grain is known: the leaves of that grain, and all the leaves that they determine. */
  readonly grains: { readonly key: readonly Leaf[]; readonly row: readonly Leaf[] }[] = [];
  readonly #subqueries = new Map<Node | undefined, Block>();
  readonly #values = new Map<Node, Value>();
  readonly #indexOf: (location: number | undefined) => number;
  readonly #holeAt: ReturnType<typeof timeHolesIn>;

  constructor(
    private readonly template: Template,
    private readonly tableOf: (reference: RangeVar) => Table | undefined,
  ) {
    this.#indexOf = locationsIn(template.text);
    this.#holeAt = timeHolesIn(template);
    this.root = this.read(required(as(parseStatement(template), 'SelectStmt'), 'query'), undefined);
  }

  placeOf(location: number | undefined): Place {
    return placeOfIndex(this.template, this.#indexOf(Math.max(location ?? 0, 0)));
  }

  valueOf(node: Node | undefined, block: Block): Value {
    if (!node) return NOTHING;
    const value = this.#values.get(node) ?? this.evaluate(node, block);
    this.#values.set(node, value);
    return value;
  }

  /** An item of GROUP BY, DISTINCT ON or ORDER BY, which may also be a position or an alias of the select list. */
  keyOf(node: Node, block: Block, prefers: 'input' | 'output'): Value {
    const position = as(node, 'A_Const')?.ival?.ival;
    if (position !== undefined) return block.outputs[position - 1] ?? NOTHING;
    const [name, ...rest] = nameParts(as(node, 'ColumnRef')?.fields);
    const fields = prefers === 'input' ? [...block.visible, ...block.outputs] : block.outputs;
    return fields.find((field) => field.name === name && rest.length === 0) ?? this.valueOf(node, block);
  }

  private evaluate(node: Node, block: Block): Value {
    const [column, constant, link] = [as(node, 'ColumnRef'), as(node, 'A_Const'), as(node, 'SubLink')];
    if (column) return resolve(column, block) ?? NOTHING;
    if (link) {
      const result = link.subLinkType === 'EXPR_SUBLINK' ? this.subquery(link.subselect, block) : undefined;
      return result?.outputs[0] ?? NOTHING;
    }
    if (!constant) return derive(node, (part) => this.valueOf(part, block));
    const point = this.#holeAt(constant.location)?.macro.split('_')[0];
    return point === 'start' || point === 'end' ? valueFrom(point) : NOTHING;
  }

  private subquery(node: Node | undefined, outer: Block): Block {
    const block = this.#subqueries.get(node) ?? this.read(as(node, 'SelectStmt') ?? {}, outer);
    this.#subqueries.set(node, block);
    return block;
  }

  private read(select: SelectStmt, outer: Block | undefined): Block {
    const { withClause, larg, rarg, fromClause = [], targetList = [], whereClause, ...clauses } = select;
    const block: Block = {
      select,
      outer,
      ctes: new Map(),
      relations: [],
      visible: [],
      outputs: [],
      branches: [],
      subqueries: [],
      conditions: conjuncts(whereClause),
      generators: [],
      nodes: nodesIn(fromClause, targetList, whereClause, clauses),
    };
    for (const { ctename = '', ctequery, aliascolnames } of (withClause?.ctes ?? []).flatMap(
      (node) => as(node, 'CommonTableExpr') ?? [],
    )) {
      if (withClause?.recursive) block.ctes.set(ctename, { fields: [], isOpen: true });
      block.ctes.set(ctename, renamed(resultOf(this.subquery(ctequery, block)), { colnames: aliascolnames }));
    }
    for (const item of fromClause) block.visible = [...block.visible, ...this.readFromItem(item, block)];

    if (larg && rarg) {
      const [left, right] = [this.read(larg, block), this.read(rarg, block)];
      block.branches.push(left, right);
      block.outputs = left.outputs.map((field, i) => ({ ...field, ...either([field, right.outputs[i] ?? NOTHING]) }));
    } else if (select.valuesLists) {
      const row = as(select.valuesLists[0], 'List')?.items ?? [];
      block.outputs = row.map((item, i) => ({ ...this.valueOf(item, block), name: `column${i + 1}` }));
    } else block.outputs = targetList.flatMap((target) => this.readTarget(target, block));

    for (const { subselect } of block.nodes.flatMap((node) => as(node, 'SubLink') ?? []))
      block.subqueries.push(this.subquery(subselect, block));
    for (const call of callsIn(targetList))
      if (nameParts(call.funcname).at(-1) === 'generate_series') block.generators.push(...(call.args ?? []));
    for (const sides of block.conditions.map(equated))
      this.equalities.push(sides.map((side) => this.valueOf(side, block)));
    this.blocks.push(block);
    return block;
  }

  private readTarget(target: Node, block: Block): Field[] {
    const { name, val } = as(target, 'ResTarget') ?? {};
    const [last, table] = nameParts(as(val, 'ColumnRef')?.fields).reverse();
    if (last !== '*') return [{ ...this.valueOf(val, block), name: name ?? impliedName(val) ?? '' }];
    return table === undefined ? block.visible : (block.relations.find(({ alias }) => alias === table)?.fields ?? []);
  }

  private readFromItem(item: Node | undefined, block: Block): Field[] {
    const [table, subselect, call] = [as(item, 'RangeVar'), as(item, 'RangeSubselect'), as(item, 'RangeFunction')];
    const [join, sample] = [as(item, 'JoinExpr'), as(item, 'RangeTableSample')];
    if (join) return this.readJoin(join, block);
    if (sample) return this.readFromItem(sample.relation, block);

    let relation: Relation = { fields: [], isOpen: true };
    if (table) relation = { ...this.readTable(table, block), alias: table.relname };
    else if (subselect) relation = resultOf(this.subquery(subselect.subquery, block));
    else if (call) {
      const first = as(call.functions?.[0], 'List')?.items?.[0];
      const name = call.alias?.aliasname ?? impliedName(first) ?? '';
      block.generators.push(...callsIn(call.functions).flatMap(({ args }) => args ?? []));
      relation = { alias: name, fields: [{ ...this.valueOf(first, block), name }], isOpen: true };
    }
    relation = renamed(relation, (table ?? subselect ?? call)?.alias);
    block.relations.push(relation);
    return relation.fields;
  }

  private readTable(reference: RangeVar, block: Block): Relation {
    for (let scope: Block | undefined = block; scope && !reference.schemaname; scope = scope.outer) {
      const cte = scope.ctes.get(reference.relname ?? '');
      if (cte) return cte;
    }
    const { columns = [], grains = [] } = this.tableOf(reference) ?? {};
    const row = columns.map((column) => ({ ...column }));
    for (const grain of grains) {
      const key = row.filter(({ name }) => grain.includes(name));
      if (key.length === grain.length) this.grains.push({ key, row });
    }
    const fields = row.map((leaf) => ({ ...valueFrom(leaf, timeTypeOf(leaf.type)), name: leaf.name }));
    return { fields, isOpen: fields.length === 0 };
  }

  private readJoin(join: JoinExpr, block: Block): Field[] {
    const [left, right] = [this.readFromItem(join.larg, block), this.readFromItem(join.rarg, block)];
    block.conditions.push(...conjuncts(join.quals));
    const shared = join.isNatural
      ? left.map(({ name }) => name).filter((name) => right.some((field) => field.name === name))
      : nameParts(join.usingClause);
    const merged = shared.map((name) => {
      const sides = [...left, ...right].filter((field) => field.name === name);
      this.equalities.push(sides);
      return { ...either(sides), name };
    });
    const fields = [...merged, ...[...left, ...right].filter(({ name }) => !shared.includes(name))];
    if (join.alias) block.relations.push(renamed({ fields }, join.alias));
    return fields;
  }
}

function resultOf(block: Block): Relation {
  return { fields: block.outputs, block, isOpen: block.relations.some(({ isOpen }) => isOpen) };
}

function renamed(relation: Relation, alias: Alias | undefined): Relation {
  const names = nameParts(alias?.colnames);
  const fields = relation.fields.map((field, i) => ({ ...field, name: names[i] ?? field.name }));
  return { ...relation, alias: alias?.aliasname ?? relation.alias, fields };
}

function resolve({ fields: path }: ColumnRef, innermost: Block): Field | undefined {
  const [name = '', table] = nameParts(path).reverse();
  let open: Relation | undefined;
  for (let block: Block | undefined = innermost; block; block = block.outer) {
    const relations = block.relations.filter(({ alias }) => table === undefined || alias === table);
    const fields = [...(table === undefined ? block.visible : []), ...relations.flatMap((each) => each.fields)];
    const found = fields.find((field) => field.name === name);
    if (found) return found;
    open ??= relations.find(({ isOpen }) => isOpen);
    if (table !== undefined && relations.length > 0) break;
  }
  open?.fields.push({ ...valueFrom({ name }), name });
  return open?.fields.at(-1);
}

/** The blocks whose rows flow into this one. */
export function inputsOf({ relations, branches }: Block): Block[] {
  return [...relations.flatMap(({ block }) => block ?? []), ...branches];
}

/** The SELECTs that a set operation is made of, or the block itself. */
export function selectsOf(block: Block): Block[] {
  return block.branches.length > 0 ? block.branches.flatMap(selectsOf) : [block];
}

/** Where a block's text begins, as near as the tree tells. */
export function locationOf(block: Block): number | undefined {
  return as(selectsOf(block)[0]?.select.targetList?.[0], 'ResTarget')?.location;
}
