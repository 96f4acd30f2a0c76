interface Dependent {
  readonly name: string;
  readonly dependencies: readonly string[];
}

/** Parents before children. Each cycle is given as a path that ends where it began. */
export function orderByDependency<T extends Dependent>(items: readonly T[]): { ordered: T[]; cycles: string[][] } {
  const unvisited = new Map(items.map((item) => [item.name, item]));
  const ordered: T[] = [];
  const cycles: string[][] = [];
  // An explicit stack, since a chain may be thousands of models long.
  const path: { item: T; next: number }[] = [];
  const onPath = new Set<string>();
  const enter = (name: string) => {
    const item = unvisited.get(name);
    if (!item) return;
    unvisited.delete(name);
    onPath.add(name);
    path.push({ item, next: 0 });
  };

  for (const root of items) {
    enter(root.name);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const parent = top.item.dependencies[top.next++];
      if (parent === undefined) {
        ordered.push(top.item);
        onPath.delete(top.item.name);
        path.pop();
      } else if (onPath.has(parent)) {
        const names = path.map(({ item }) => item.name);
        cycles.push([...names.slice(names.indexOf(parent)), parent]);
      } else enter(parent);
    }
  }
  return { ordered, cycles };
}
