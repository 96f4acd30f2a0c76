import { statementsOf, type Definition } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { diffOf, findChanges } from '../plan/changes.ts';
import type { Change } from '../plan/plan.ts';
import { render } from '../sql/template.ts';
import { compileProject } from './compile-project.ts';
import { timesFor } from './render.ts';
import type { Session } from './session.ts';

/** A plan's changes, without the tests, lint and consent that could stop a plan. */
export async function diffFiles(session: Session, environment: string): Promise<Change[]> {
  const { base, graph } = await compileProject(session, environment, {});
  return findChanges(base?.graph, graph);
}

/** The same changes, each with a diff of its SQL as `render` prints it, in place of that of its file. */
export function withRenderedDiffs(changes: readonly Change[], before: Graph | undefined, after: Graph, now: number) {
  return changes.map((change): Change => {
    const [old, next] = [before, after].map((graph) => graph?.find(change.model)?.definition);
    if (!old || !next) return change;
    const times = timesFor(next, {}, now);
    const rendered = (definition: Definition) => ({
      file: `${definition.file} (rendered)`,
      text: statementsOf(definition)
        .map((statement) => render(statement, { times }))
        .join(';\n\n'),
    });
    // An edit of the header alone shows only in the file.
    return { ...change, diff: diffOf(rendered(old), rendered(next)) ?? change.diff };
  });
}
