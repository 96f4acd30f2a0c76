// What a deployment's SQL rests on in the database, by name. A name too many only guards more than is needed.
import { namesInText, routinesCreatedBy, type Path } from '../sql/lineage/calls.ts';
import { displayName, IDENTIFIER_PATTERN, splitName } from '../sql/names.ts';
import type { Template } from '../sql/template.ts';
import { templatesIn } from './check.ts';
import type { Deployment } from './environment.ts';
import { hasEffects } from './fingerprint.ts';
import { isView, type Model } from './model.ts';

const namedAfter = (verbs: string) =>
  new RegExp(
    String.raw`\b(?:${verbs.replaceAll(' ', String.raw`\s+`)})\s+(?:if\s+(?:not\s+)?exists\s+)?(${IDENTIFIER_PATTERN}(?:\.${IDENTIFIER_PATTERN})*)`,
    'gi',
  );

const WRITTEN = namedAfter(
  'insert into|merge into|update|delete from|truncate table|truncate|(?:create|alter|drop) table',
);
const RENEWED = namedAfter('truncate table|truncate|drop table|drop view|replace view|delete from(?![^]*\\bwhere\\b)');

/** In code of any language. A table that it only writes, such as a log, is left out. */
export function namesReadIn(text: string): Path[] {
  return namesInText(/\breturning\b/i.test(text) ? text : text.replace(WRITTEN, ' '));
}

/** The sources, functions and types that its models, audits and hooks may use. */
export function namesReadBy({ graph, hooks }: Pick<Deployment, 'graph' | 'hooks'>): Path[] {
  const paths = [...graph.nodes.flatMap(namesOfModel), ...namesOfStatements(Object.values(hooks ?? {}).flat())];
  const byName = new Map(paths.map((path) => [displayName(...path), path]));
  return [...byName].filter(([name]) => !graph.find(name)).map(([, path]) => path);
}

function namesOfModel(model: Model): Path[] {
  const {
    query,
    kind,
    checks,
    settings,
    sources,
    preStatements,
    postStatements,
    onVirtualUpdate = [],
  } = model.definition;
  // A table's pre-statements run in each of its batches, so what they make anew is its own, whatever others did to it.
  const renewed = new Set((isView(model) ? [] : preStatements).flatMap(renewedBy).map((path) => displayName(...path)));
  return [
    ...templatesIn([query, kind, checks]).flatMap(({ text }) => namesInText(text)),
    ...namesInText(settings.flat().join(' ')),
    ...namesOfStatements([...preStatements, ...postStatements, ...onVirtualUpdate]),
    ...sources.map(({ name }) => splitName(name) ?? []),
    ...model.version.surroundings.calls,
  ].filter((path) => !renewed.has(displayName(...path)));
}

function namesOfStatements(statements: readonly Template[]): Path[] {
  return statements
    .filter((statement) => hasEffects(statement) || /search_path/i.test(statement.text))
    .flatMap(({ text }) => namesReadIn(text));
}

function renewedBy(statement: Template): Path[] {
  const relations = Array.from(statement.text.matchAll(RENEWED), ([, name = '']) => splitName(name) ?? []);
  return [...relations, ...routinesCreatedBy(statement).flatMap((path) => [path, path.slice(-1)])];
}
