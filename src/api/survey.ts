import { Problems, required } from '../errors.ts';
import { addForeign, findForeignFiles } from '../project/foreign-files.ts';
import { loadProject, type Project } from '../project/load.ts';
import type { Session } from './session.ts';

/** Loads the project, and throws all that it must change at once, with what only a plan would otherwise find. */
export async function surveyProject(session: Session): Promise<Project> {
  const problems = new Problems();
  const project = await problems.attemptAsync(loadProject(session.location));
  const created = [
    ...session.config.before_all,
    ...[...(project?.definitions.values() ?? [])].flatMap(({ preStatements }) => preStatements.map(({ text }) => text)),
  ].join('\n');
  // A project that loads has no foreign syntax, whatever its tokens look like.
  const found = findForeignFiles(session.config).filter(({ name }) =>
    name
      ? !new RegExp(String.raw`\b(function|aggregate|type|domain)\s+(\w+\.)?${name}\b`, 'i').test(created)
      : !project,
  );
  const names = found.flatMap(({ name }) => name ?? []);
  const known =
    names.length === 0
      ? []
      : await session.read((tx) =>
          tx.rows<{ name: string }>(
            `SELECT proname AS name FROM pg_proc WHERE proname = ANY($1) UNION SELECT typname FROM pg_type WHERE typname = ANY($1)`,
            [names],
          ),
        );
  for (const item of found) if (!known.some(({ name }) => name === item.name)) addForeign(item, problems);
  problems.throwIfAny();
  return required(project, 'project');
}
