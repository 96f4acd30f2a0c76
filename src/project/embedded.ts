import { required, type Problems } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import type { BoundStatement } from '../sql/bind.ts';
import type { Subquery } from '../sql/embed.ts';
import { parseStatement } from '../sql/parse.ts';
import { findTableReferences } from '../sql/references.ts';
import { modelsIn } from '../sql/template.ts';
import { textOf } from './header.ts';
import type { ModelFile } from './model-file.ts';

/** A model of kind EMBEDDED, ready to go into its readers. */
export interface Embedded extends Subquery {
  readonly definition: Definition;
  /** The parents that its query does not show. */
  readonly dependsOn: readonly string[];
}

export function isEmbedded({ entries: { kind } }: ModelFile): boolean {
  return kind !== undefined && /^embedded(\s*\(\s*\))?$/i.test(textOf(kind));
}

export function toEmbedded(definition: Definition): Embedded {
  const query = required(definition.query, `query of ${definition.name}`);
  const shown = modelsIn(query);
  return {
    definition,
    query,
    references: findTableReferences(parseStatement(query)).length,
    dependsOn: definition.parents.filter((parent) => !shown.includes(parent)),
  };
}

/** Their files, with those of the models that they embed in turn. */
export function embeddedIn(direct: ReadonlySet<Embedded>): Definition['embeds'] {
  if (direct.size === 0) return undefined;
  const all = [...direct].flatMap(({ definition: { name, file, text, embeds = [] } }) => [
    { name, file, text },
    ...embeds,
  ]);
  return [...new Map(all.map((embedded) => [embedded.name, embedded])).values()];
}

const TO_A_READER = 'Move it to a model that reads this one, or make this one a VIEW.';
const NEEDS_AN_OBJECT = [
  'audits',
  'grants',
  'indexes',
  'session_properties',
  'time_zone',
  'stamp',
  'columns',
  'contract',
  'freshness',
];

/** Whatever would have no effect without a table or a view. */
export function refuseUnembeddable(
  { entries, source, name }: ModelFile,
  statements: readonly BoundStatement[],
  query: BoundStatement | undefined,
  problems: Problems,
): void {
  for (const key of NEEDS_AN_OBJECT) {
    const value = entries[key];
    if (value?.file !== source.file) continue;
    const hint = key === 'columns' ? 'Remove it, and cast in the query.' : TO_A_READER;
    problems.add(value, `an EMBEDDED model has no table, so it cannot have ${key}`, hint);
  }
  for (const { template } of statements) problems.add(template, 'an EMBEDDED model is only a query', TO_A_READER);
  if (query?.template.holes.some((hole) => 'model' in hole && hole.model === name))
    problems.add(query.template, 'an EMBEDDED model has no table to name', TO_A_READER);
}
