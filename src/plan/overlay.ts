import type { Problems } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { orderByDependency } from '../model/order.ts';

/** The selected models as the project has them, and the rest as they are deployed. By id, parents first. */
export function overlaySelected(
  project: ReadonlyMap<string, Definition>,
  deployed: Graph | undefined,
  selected: ReadonlySet<string>,
  problems: Problems,
): Map<string, Definition> {
  const ids = new Map<Definition, string>([
    ...Array.from(project).flatMap(([id, definition]) =>
      selected.has(definition.name) ? [[definition, id] as const] : [],
    ),
    ...(deployed?.models ?? []).flatMap(({ name, definition, version }) =>
      selected.has(name) ? [] : [[definition, version.definitionId] as const],
    ),
  ]);
  const { ordered, cycles } = orderByDependency([...ids.keys()]);
  const names = new Set(ordered.map(({ name }) => name));
  for (const definition of ordered) {
    for (const parent of definition.dependencies.filter((name) => !names.has(name))) {
      if (selected.has(parent))
        problems.add(
          definition,
          `${definition.name}, as deployed, reads ${parent}, which would be removed`,
          `Select ${definition.name} too.`,
        );
      else
        problems.add(
          definition,
          `${definition.name} reads ${parent}, which is neither selected nor deployed`,
          `Select it too, as with +${definition.name}.`,
        );
    }
    for (const cycle of cycles.filter(([first]) => first === definition.name)) {
      problems.add(
        definition,
        `the selected and the deployed models form a cycle: ${cycle.join(' -> ')}`,
        'Select all of these.',
      );
    }
  }
  return new Map(ordered.map((definition) => [ids.get(definition) ?? '', definition]));
}
