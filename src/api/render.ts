import { required, TidemarkError } from '../errors.ts';
import { readsItself, statementsOf, type Definition } from '../model/definition.ts';
import { isScd } from '../model/kind.ts';
import { loadProject } from '../project/load.ts';
import { render, type Bindings } from '../sql/template.ts';
import { identifier, sql, type Sql } from '../sql/text.ts';
import type { Times } from '../sql/time-macros.ts';
import { dueEnd } from '../time/schedule.ts';
import { floor } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { querySql } from '../warehouse/relations.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { pick, select } from './selection.ts';
import type { Session } from './session.ts';

export interface RenderOptions extends TimeOptions {
  /** Selectors. The queries of these models take the place of their names. */
  readonly expand?: readonly string[];
}

/** By default, those of the model's latest interval. */
export function timesFor({ schedule }: Definition, options: TimeOptions, now: number): Times {
  const outlook = outlookOf('', options, now);
  const { zone } = schedule;
  const { start, end = dueEnd(schedule, outlook.executionTime, outlook.ignoreCron) } = windowIn(outlook, zone);
  return { start: start ?? floor(end - 1, schedule), end, execution: outlook.executionTime, zone };
}

export async function renderModel(session: Session, model: string, options: RenderOptions): Promise<string> {
  const { config, definitions, embedded = [] } = await loadProject(session.location);
  const all = [...definitions.values(), ...embedded];
  const definition = pick(all, model, 'this project');
  if (!definition.query)
    throw new TidemarkError(`${definition.name} is ${definition.asset ? 'an asset' : 'a seed'}, and has no query.`);
  const times = timesFor(definition, options, Date.now());
  const chosen = options.expand?.length ? select(config.root, options.expand, all) : undefined;
  const bindings = chosen ? expanding(all, chosen, definition, times) : { times };
  return statementsOf(definition)
    .map((statement) => render(statement, statement === definition.query ? bindings : { times }))
    .join(';\n\n');
}

/** Each diamond in the graph doubles the text. */
const MAX_LENGTH = 4_000_000;

/** Puts the query of each chosen model in place of its name, wherever the query alone gives the model's columns. */
function expanding(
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
