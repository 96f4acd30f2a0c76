/** A failure that the user can act on. Its message is shown as it is, without a stack trace. */
export class TidemarkError extends Error {
  override name = 'TidemarkError';
}

/** A failure whose message quotes rows. Only the summary may leave the warehouse. */
export class DataError extends TidemarkError {
  override name = 'DataError';

  constructor(
    readonly summary: string,
    details: string,
  ) {
    super(summary + details);
  }
}

/** A line of a project file. The path is relative to the project. */
export interface Place {
  readonly file: string;
  readonly line: number;
}

/** Something wrong in a project, with where it is and how to mend it. */
export interface Problem extends Place {
  readonly message: string;
  readonly hint?: string;
}

/** Every problem that one pass over a project found. */
export class ProjectError extends TidemarkError {
  override name = 'ProjectError';
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    // A faulty default or audit is met once for each model that uses it.
    const distinct = [...new Map(problems.map((problem) => [describeProblem(problem), problem])).values()];
    distinct.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
    super(distinct.map(describeProblem).join('\n'));
    this.problems = distinct;
  }
}

export function describeProblem({ file, line, message, hint }: Problem): string {
  return `${file}:${line}: ${message}${hint ? `\n  ${hint}` : ''}`;
}

export function fail({ file, line }: Place, message: string, hint?: string): never {
  throw new ProjectError([{ file, line, message, hint }]);
}

/** Gathers problems, so that one faulty file or statement does not hide the next. */
export class Problems {
  readonly #found: Problem[] = [];

  get isEmpty(): boolean {
    return this.#found.length === 0;
  }

  add({ file, line }: Place, message: string, hint?: string): void {
    this.#found.push({ file, line, message, hint });
  }

  /** Keeps the problems of a ProjectError, and throws anything else again. */
  absorb(error: unknown): void {
    if (!(error instanceof ProjectError)) throw error;
    this.#found.push(...error.problems);
  }

  attempt<T>(step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.absorb(error);
      return undefined;
    }
  }

  async attemptAsync<T>(step: Promise<T>): Promise<T | undefined> {
    try {
      return await step;
    } catch (error) {
      this.absorb(error);
      return undefined;
    }
  }

  /** The results of the items that had no problem. */
  each<Item, T>(items: Iterable<Item>, step: (item: Item) => T | undefined): T[] {
    return Array.from(items, (item) => this.attempt(() => step(item))).filter((result) => result !== undefined);
  }

  throwIfAny(): void {
    if (this.#found.length > 0) throw new ProjectError(this.#found);
  }
}

export function messageOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
}

/** For values whose absence would be a fault in tidemark itself. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null) throw new Error(`Missing ${what}`);
  return value;
}
