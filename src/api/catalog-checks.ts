// What only the warehouse's catalog can say against a project.
import type { Problems } from '../errors.ts';
import { placeOfKey, type Definition } from '../model/definition.ts';
import type { Candidate } from '../plan/versions.ts';
import { findMissingRoles, type Source } from '../warehouse/catalog.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export function checkSources(
  definitions: ReadonlyMap<string, Definition>,
  sources: ReadonlyMap<string, Source>,
  database: string,
  problems: Problems,
): void {
  for (const definition of definitions.values()) {
    for (const mention of definition.sources) {
      const { name } = mention;
      const source = sources.get(name);
      if (source?.isOurs) {
        problems.add(
          mention,
          `${definition.name} reads ${name}, which is not a model of this project`,
          'The view of that name is left from a model that was renamed, removed or disabled. Read the model that replaces it.',
        );
      } else if (source?.isReadable === false) {
        problems.add(
          mention,
          `tidemark's role may not read ${name} in database ${database}`,
          `Grant it SELECT on ${name}.`,
        );
      }
    }
  }
}

export async function checkRoles(tx: Transaction, candidates: readonly Candidate[], problems: Problems): Promise<void> {
  const rolesOf = ({ metadata }: Definition) => metadata.grants.map(({ role }) => role);
  const changed = candidates.filter(({ unchanged }) => !unchanged).map(({ definition }) => definition);
  const missing = await findMissingRoles(tx, [...new Set(changed.flatMap(rolesOf))]);
  for (const definition of changed) {
    for (const role of rolesOf(definition).filter((name) => missing.has(name))) {
      problems.add(placeOfKey(definition, 'grants'), `there is no role ${role}`, 'Create it, or remove the grant.');
    }
  }
}
