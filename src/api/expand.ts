import { required, TidemarkError } from '../errors.ts';
import { readsItself, type Definition } from '../model/definition.ts';
import { isScd } from '../model/kind.ts';
import type { Bindings } from '../sql/template.ts';
import { identifier, sql, type Sql } from '../sql/text.ts';
import { querySql } from '../warehouse/relations.ts';

/** Each diamond in the graph doubles the text. */
const MAX_LENGTH = 4_000_000;

/** Puts the query of each chosen model in place of its name, wherever the query alone gives the model's columns. */
export function expanding(
  definitions: readonly Definition[],
  chosen: ReadonlySet<string>,
  root: Definition,
  times: Bindings['times'],
): Bindings {
  const byName = new Map(definitions.map((definition) => [definition.name, definition]));
  const subqueries = new Map<string, Sql>();
  const bindings: Bindings = {
    times,
    relation({ model, isSampled }) {
      const definition = required(byName.get(model), model);
      const { schema, table, query, kind } = definition;
      if (!chosen.has(model) || definition === root || !query || isSampled || isScd(kind) || readsItself(definition))
        return identifier(schema, table);
      const subquery = subqueries.get(model) ?? sql`(\n${querySql(definition, bindings)}\n)`;
      if (subquery.length > MAX_LENGTH)
        throw new TidemarkError(`Expanded, ${model} has more than ${MAX_LENGTH} characters. Expand fewer models.`);
      subqueries.set(model, subquery);
      return subquery;
    },
  };
  return bindings;
}
