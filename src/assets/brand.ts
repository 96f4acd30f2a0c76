export type CodeKind = 'asset' | 'check' | 'sensor' | 'resources';

// Registered, since a user's test and a worker may each have a copy of the package.
const KIND = Symbol.for('tidemark.kind');

export function branded<T extends object>(kind: CodeKind, options: T): T {
  return Object.assign({}, options, { [KIND]: kind });
}

export function kindOf(value: unknown): CodeKind | undefined {
  return typeof value === 'object' && value !== null && KIND in value ? (value[KIND] as CodeKind) : undefined;
}

/** What a file exports of one kind, alone or in lists. */
export function exportsOfKind<T>(exported: Record<string, unknown>, kind: CodeKind): T[] {
  return [...new Set(Object.values(exported).flat())].filter((value) => kindOf(value) === kind) as T[];
}
