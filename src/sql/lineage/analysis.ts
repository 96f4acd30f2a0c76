import type { Node } from 'libpg-query';
import { referenceName } from '../bind.ts';
import { timeHolesIn } from '../parse.ts';
import { modelsIn, type Template } from '../template.ts';
import { as } from '../tree.ts';
import type { RoutineTraits } from './routines.ts';
import { Level, type Context } from './scope.ts';
import { selectRelation } from './select.ts';
import { bitsOf, derive, Unclear, type Relation, type Term } from './term.ts';

/** A model or source that a query may read. */
export interface Input {
  readonly rows: string;
  readonly columns: readonly { readonly name: string; readonly hash: string }[];
}

export type ColumnPath = readonly [relation: string, column: string];

export interface Outcome extends Relation {
  /** Something was counted among the rows only because it might affect them. */
  readonly hasDoubts: boolean;
}

/** Follows a query's rows and columns back to those of its inputs. */
export class Analysis {
  /** By bit. */
  readonly #paths: (ColumnPath | undefined)[] = [];
  readonly #relations = new Map<string, Relation>();

  constructor(
    /** Gives nothing for a table whose columns are not known. */
    private readonly inputOf: (name: string) => Input | undefined,
    private readonly routine: (path: readonly string[]) => RoutineTraits | undefined,
  ) {}

  /** Gives nothing if the query cannot be followed. It must be one that the server accepts. */
  query(template: Template, tree: Node): Outcome | undefined {
    const models = new Set(modelsIn(template));
    const holeAt = timeHolesIn(template);
    const unmet = new Set(template.holes.filter((hole) => hole.type === 'time'));
    const context: Context = {
      relation: (table) => this.relation(referenceName(table, (name) => models.has(name))),
      routine: this.routine,
      macroAt: (location) => {
        const hole = holeAt(location);
        if (hole) unmet.delete(hole);
        return hole?.macro;
      },
      spareBit: () => this.bit(undefined),
      volatileCalls: new Map(),
      hasDoubts: false,
    };
    try {
      const relation = selectRelation(as(tree, 'SelectStmt'), { context, level: new Level(false), items: [] });
      return unmet.size > 0 ? undefined : { ...relation, hasDoubts: context.hasDoubts };
    } catch (error) {
      if (error instanceof Unclear) return undefined;
      throw error;
    }
  }

  relation(name: string): Relation {
    let relation = this.#relations.get(name);
    if (relation) return relation;
    const input = this.inputOf(name);
    const rows = derive(['input', name, input?.rows]);
    const fields = input?.columns.map(({ name: column, hash }) => ({
      name: column,
      term: { hash, reads: this.bit([name, column]) },
    }));
    this.#relations.set(name, (relation = { rows, fields: fields ?? [{ term: rows, isMany: true }] }));
    return relation;
  }

  /** The input columns that a term rests on, in the order of their relations' columns. */
  readBy({ reads }: Term): ColumnPath[] {
    return bitsOf(reads).flatMap((bit) => {
      const path = this.#paths[bit];
      return path ? [path] : [];
    });
  }

  private bit(path: ColumnPath | undefined): bigint {
    return 1n << BigInt(this.#paths.push(path) - 1);
  }
}
