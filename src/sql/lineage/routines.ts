import { hashOf } from '../../model/hash.ts';
import { namesInText } from './calls.ts';

/** What a call does to the rows of its SELECT. */
export type Role = 'plain' | 'aggregate' | 'set' | 'unsure';

/** A function, procedure or operator, as the catalog has it. */
export interface Routine {
  readonly schema: string;
  readonly name: string;
  readonly role: Role;
  readonly isVolatile: boolean;
  /** In FROM it gives one column, named after its alias. */
  readonly isScalar: boolean;
  /** Its signature, options and body. Absent for those of PostgreSQL and of extensions. */
  readonly definition: string | null;
}

/** What holds for a name, whichever of its overloads the server picks. */
export interface RoutineTraits {
  readonly role: Role;
  readonly isVolatile?: boolean;
  readonly isScalar?: boolean;
  /** Of the user's definitions under this name, and of all that they call. */
  readonly digest?: string;
}

/** The database's routines. A name without a schema stands for all of that name, since the search path may vary. */
export class Routines {
  readonly #byName = new Map<string, Routine[]>();
  readonly #traits = new Map<string, RoutineTraits | undefined>();
  readonly #callees = new Map<Routine, Routine[]>();

  /**
   * `created` holds the paths of those that the project's statements create. What the database has under such a name
   * depends on what ran last, so it is not looked at.
   */
  constructor(
    routines: Iterable<Routine>,
    private readonly created: readonly (readonly string[])[] = [],
  ) {
    for (const routine of routines) {
      if (routine.definition !== null && this.isCreated([routine.schema, routine.name])) continue;
      const namesakes = this.#byName.get(routine.name);
      if (namesakes) namesakes.push(routine);
      else this.#byName.set(routine.name, [routine]);
    }
  }

  traits(path: readonly string[]): RoutineTraits | undefined {
    const key = path.join('\0');
    if (!this.#traits.has(key)) this.#traits.set(key, this.merge(path));
    return this.#traits.get(key);
  }

  private merge(path: readonly string[]): RoutineTraits | undefined {
    const overloads = this.find(path);
    const digest = this.digestOf(overloads);
    if (this.isCreated(path)) return { role: 'unsure', isVolatile: true, digest };
    const [first] = overloads;
    return (
      first && {
        role: overloads.every(({ role }) => role === first.role) ? first.role : 'unsure',
        isVolatile: overloads.some(({ isVolatile }) => isVolatile),
        isScalar: overloads.every(({ isScalar }) => isScalar),
        digest,
      }
    );
  }

  private isCreated(path: readonly string[]): boolean {
    const schema = path.at(-2);
    return this.created.some(
      (made) => made.at(-1) === path.at(-1) && (schema === undefined || (made.at(-2) ?? schema) === schema),
    );
  }

  private find(path: readonly string[]): Routine[] {
    const [name = '', schema] = path.toReversed();
    return (this.#byName.get(name) ?? []).filter((routine) => (schema ?? routine.schema) === routine.schema);
  }

  private digestOf(overloads: readonly Routine[]): string | undefined {
    const reached = new Set(overloads.filter(({ definition }) => definition !== null));
    for (const routine of reached) for (const callee of this.calleesOf(routine)) reached.add(callee);
    if (reached.size === 0) return undefined;
    return hashOf(Array.from(reached, ({ schema, name, definition }) => hashOf(schema, name, definition)).sort());
  }

  /** A body may be in any language and may build its SQL from strings, so every name in it counts. */
  private calleesOf(routine: Routine): Routine[] {
    let callees = this.#callees.get(routine);
    if (callees) return callees;
    callees = namesInText(routine.definition ?? '')
      .flatMap((path) => (this.find(path).length > 0 ? this.find(path) : this.find(path.slice(-1))))
      .filter(({ definition }) => definition !== null);
    this.#callees.set(routine, callees);
    return callees;
  }
}
