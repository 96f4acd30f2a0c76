import { fail } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { displayName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { identifier } from '../sql/text.ts';
import type { Audit } from './audit-file.ts';
import { defineModel, type ProjectScope } from './define-model.ts';
import { validateEntries, type Entries } from './header.ts';
import { expandValue } from './macros.ts';
import { ModelHeader } from './model-header.ts';

/**
 * A standalone audit is deployed as a view that has no data, no public name and one check. So it gets what models
 * have: its cron, its place after what it reads, and a ledger of when it last ran.
 */
export function defineStandaloneAudit(
  { standalone, ...audit }: Audit,
  defaults: Entries,
  project: ProjectScope,
): Definition | undefined {
  if (!standalone || audit.skip) return undefined;
  const { file, line, query } = audit;
  if (query.tokens.some(({ text }) => text.toLowerCase() === '@this_model'))
    fail(query, 'a standalone audit has no @this_model', 'Name the models that it reads.');
  const { config, problems } = project;
  const phrase = (text: string) => Phrase.of({ file, line, text });
  const start = phrase(identifier(audit.name));
  const own = Object.entries(standalone).map(([key, value]) => [key, expandValue(value, config)] as const);
  const entries = {
    ...defaults,
    ...Object.fromEntries(own),
    name: phrase(identifier('audits', audit.name)),
    kind: phrase('VIEW'),
    audits: start,
  };
  const header = validateEntries(ModelHeader, entries, { problems, subject: 'AUDIT', place: start });
  const unshared = {
    audits: [],
    pre_statements: [],
    post_statements: [],
    on_virtual_update: [],
    session_properties: {},
  };
  const definition = defineModel(
    {
      source: { file, line, text: query.text },
      start,
      entries,
      header,
      name: displayName(audit.name),
      statements: [phrase('SELECT TRUE AS is_audit')],
      onVirtualUpdate: [],
      audits: [audit],
    },
    { ...project, config: { ...config, model_defaults: { ...config.model_defaults, ...unshared } } },
  );
  // What it depends on comes first, but gives it no rows.
  return definition && { ...definition, parents: [], isAudit: true };
}
