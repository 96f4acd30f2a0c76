import { TidemarkError } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { foreignTablesOf } from '../project/reconciliations.ts';
import { displayName, splitName } from '../sql/names.ts';
import { listSome, suggest } from '../words.ts';
import { compileProject } from './compile-project.ts';
import { readServed } from './deployed.ts';
import type { Session } from './session.ts';

/** With neither direction asked for, both are followed. */
export interface LineageOptions {
  readonly upstream?: boolean;
  readonly downstream?: boolean;
  /** Follow what this environment has deployed, in place of the project's files. */
  readonly environment?: string;
}

export interface LineageNode {
  /** `shop.orders`, `shop.orders.tax` or `rows of shop.orders` */
  readonly id: string;
  /** `rows` stands for which rows a model has, and so for something that all its columns depend on. */
  readonly kind: 'relation' | 'column' | 'rows';
  readonly relation: string;
  readonly isSource: boolean;
  readonly column?: string;
  readonly type?: string;
}

/** Data flows from one node to the other. */
export interface LineageEdge {
  readonly from: string;
  readonly to: string;
}

export interface LineageGraph {
  /** The id of the node that was asked about. */
  readonly target: string;
  readonly nodes: readonly LineageNode[];
  /** Null for a direction that was not asked for. */
  readonly upstream: readonly LineageEdge[] | null;
  readonly downstream: readonly LineageEdge[] | null;
}

type Link = readonly [from: LineageNode, to: LineageNode];

export async function traceLineage(session: Session, target: string, options: LineageOptions): Promise<LineageGraph> {
  const { environment } = options;
  const { graph } = await (environment === undefined
    ? compileProject(session, PROD, {})
    : session.read((tx, state) => readServed(session, tx, state, session.environment(environment))));
  const records = new Map<Model, string[]>();
  for (const model of graph.models) {
    const tables = await Promise.all(model.definition.checks.map((check) => foreignTablesOf(check, session.config)));
    records.set(model, [...new Set(tables.flat())]);
  }
  const tracer = new Tracer(graph, records);
  const start = tracer.find(target);
  const nodes = new Map([[start.id, start]]);
  const follow = (end: 0 | 1): LineageEdge[] => {
    const reached = new Map([[start.id, start]]);
    const edges: LineageEdge[] = [];
    for (const node of reached.values()) {
      for (const link of end === 0 ? tracer.linksInto(node, node === start) : tracer.linksFrom(node)) {
        edges.push({ from: link[0].id, to: link[1].id });
        for (const known of [reached, nodes]) known.set(link[end].id, link[end]);
      }
    }
    return edges;
  };
  const upstream = (options.upstream ?? !options.downstream) ? follow(0) : null;
  const downstream = (options.downstream ?? !options.upstream) ? follow(1) : null;
  return { target: start.id, nodes: [...nodes.values()], upstream, downstream };
}

class Tracer {
  /** Of models and sources. */
  readonly #columns = new Map<string, ReadonlyMap<string, Column>>();
  readonly #readers = new Map<string, Model[]>();
  readonly #links = new Map<Model, Readonly<Record<'into' | 'from', Map<string, Link[]>>>>();

  constructor(
    private readonly graph: Graph,
    /** The tables on other connections that each model is reconciled with, as `connection:table`. */
    private readonly records: ReadonlyMap<Model, readonly string[]>,
  ) {
    for (const model of graph.models) {
      const { columns, surroundings } = model.version;
      for (const [name, listed] of [[model.name, columns] as const, ...surroundings.sources]) {
        if (!this.#columns.has(name)) this.#columns.set(name, new Map(listed.map((column) => [column.name, column])));
      }
      for (const name of this.inputsOf(model)) append(this.#readers, name, model);
    }
  }

  find(written: string): LineageNode {
    if (written.includes(':') && this.#readers.has(written)) return this.node('relation', written);
    const parts = splitName(written) ?? [written];
    const relationAt = (path: readonly string[]) =>
      [displayName(...path), displayName('public', ...path)].find((name) => this.#columns.has(name));
    const whole = relationAt(parts);
    if (whole !== undefined) return this.node('relation', whole);

    const [relation, column = ''] = [relationAt(parts.slice(0, -1)), parts.at(-1)];
    if (relation === undefined) {
      const name = displayName(...parts.slice(0, 2));
      throw new TidemarkError(
        `There is no model or source ${name} in this project. ${suggest(name, this.#columns.keys()) ?? ''}`.trim(),
      );
    }
    const names = [...(this.#columns.get(relation)?.keys() ?? [])];
    if (names.includes(column)) return this.columnNode(relation, column);
    throw new TidemarkError(
      `${relation} has no column ${column}. ${suggest(column, names) ?? `It has ${listSome(names, 20)}.`}`,
    );
  }

  /** Only the first column is linked to its model's rows: from there, the rows of every ancestor are reached. */
  linksInto(node: LineageNode, isFirst: boolean): readonly Link[] {
    const model = this.graph.find(node.relation);
    if (!model) return [];
    const links = this.linksOf(model).into.get(node.id) ?? [];
    return isFirst && node.kind === 'column' ? [...links, [this.node('rows', node.relation), node]] : links;
  }

  linksFrom({ id, relation }: LineageNode): readonly Link[] {
    return (this.#readers.get(relation) ?? []).flatMap((reader) => this.linksOf(reader).from.get(id) ?? []);
  }

  /** The links that end in a model, by the id at either end. */
  private linksOf(model: Model) {
    let index = this.#links.get(model);
    if (index) return index;
    this.#links.set(model, (index = { into: new Map(), from: new Map() }));
    const { name, definition, version } = model;
    const inputs = version.lineage.inputs.map(([relation, column]) => this.columnNode(relation, column));
    const feeding = (to: LineageNode, positions: readonly number[] = []) =>
      positions.flatMap((position) => inputs[position] ?? []).map((from): Link => [from, to]);
    const rows = this.node('rows', name);
    const links = [
      ...this.inputsOf(model).map((input): Link => [this.node('relation', input), this.node('relation', name)]),
      ...version.columns.flatMap((column, i) =>
        feeding(this.columnNode(name, column.name), version.lineage.columns[i]),
      ),
      ...feeding(rows, version.lineage.rows),
      ...definition.parents.map((parent): Link => [this.node('rows', parent), rows]),
    ];
    for (const link of links) {
      append(index.from, link[0].id, link);
      append(index.into, link[1].id, link);
    }
    return index;
  }

  private inputsOf(model: Model): string[] {
    const { parents, sources } = model.definition;
    return [...parents, ...sources.map(({ name }) => name), ...(this.records.get(model) ?? [])];
  }

  private node(kind: 'relation' | 'rows', relation: string): LineageNode {
    return {
      id: kind === 'rows' ? `rows of ${relation}` : relation,
      kind,
      relation,
      isSource: !this.graph.find(relation),
    };
  }

  private columnNode(relation: string, column: string): LineageNode {
    const type = this.#columns.get(relation)?.get(column)?.type;
    return {
      ...this.node('relation', relation),
      id: `${relation}.${displayName(column)}`,
      kind: 'column',
      column,
      type,
    };
  }
}

function append<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
