// Edits of a contract itself, weighed against the one that prod's readers rely on.
import type { Place, Problems } from '../errors.ts';
import { termOf, termsOf, type Contract } from '../model/contract.ts';
import { placeOfKey } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import type { Hazard } from '../plan/plan.ts';
import { compareColumns } from '../warehouse/describe.ts';
import { listSome } from '../words.ts';

export interface Editions {
  readonly graph: Graph;
  readonly prod?: Graph;
  /** What the plan is compared with. A break that it has already was allowed then. */
  readonly base?: Graph;
}

type Break = readonly [place: Place, what: string];

/** What could make a reader's query fail or mislead. Adding a column or a promise does not. */
function findBreaks(before: Model, old: Contract, after: Model | undefined): Break[] {
  if (!after) return [[old, 'removes the model']];
  const { definition } = after;
  const next = definition.contract;
  if (!next?.isEnforced) return [[placeOfKey(definition, 'contract'), 'withdraws the contract']];
  const declared = (name: string) => next.columns.find((column) => column.name === name);
  const placeOf = (name: string) => declared(name) ?? placeOfKey(definition, 'columns');
  const breaks: Break[] = [];

  for (const { name, was, now } of compareColumns(before.version.columns, after.version.columns))
    if (was) breaks.push([placeOf(name), now ? `changes ${name} from ${was} to ${now}` : `drops column ${name}`]);
  for (const { name, isRequired } of old.columns.filter((column) => declared(column.name))) {
    if (isRequired && !declared(name)?.isRequired) breaks.push([placeOf(name), `lets ${name} be NULL`]);
    const unit = termOf(old.units, name);
    if (unit !== undefined && unit !== termOf(next.units, name))
      breaks.push([placeOfKey(definition, 'column_units'), `no longer has ${name} in ${unit}`]);
    const [values, allowed] = [termOf(old.allowedValues, name), termOf(next.allowedValues, name)];
    if (values && !allowed?.every((value) => values.includes(value)))
      breaks.push([placeOfKey(definition, 'allowed_values'), `allows new values in ${name}`]);
  }
  // A part of a key that is unique makes the whole key so.
  for (const grain of old.grains)
    if (!next.grains.some((key) => key.every((column) => grain.includes(column))))
      breaks.push([placeOfKey(definition, 'grain'), `no longer has one row for each (${grain.join(', ')})`]);
  return breaks;
}

function loosenedTerms({ freshness, completeness }: Contract, next: Contract | undefined): string[] {
  return [
    ...(freshness && (next?.freshness?.maxAge.millis ?? Infinity) > freshness.maxAge.millis ? ['freshness'] : []),
    ...(completeness && (next?.completeness?.percent ?? 0) < completeness.percent ? ['completeness'] : []),
  ];
}

/** A break that is not allowed becomes a problem, and one that is a hazard. So does a looser SLA. */
export function weighContracts(
  { graph, prod, base }: Editions,
  isAllowed: (model: string) => boolean,
  problems: Problems,
): Hazard[] {
  const hazards: Hazard[] = [];
  const termsIn = (models: Graph | undefined, name: string) => termsOf(models?.find(name)?.definition.contract);
  for (const before of prod?.models ?? []) {
    const { name: model, definition } = before;
    // The view over a model's eras keeps a column that the open one has dropped.
    const [old, after] = [definition.contract, graph.node(model)];
    if (!old || (base !== prod && termsIn(base, model) === termsIn(graph, model))) continue;

    const breaks = old.isEnforced ? findBreaks(prod?.node(model) ?? before, old, after) : [];
    if (!isAllowed(model)) {
      const hint = `Once its readers are ready, allow it with --allow-contract-break ${model}.`;
      for (const [place, what] of breaks)
        problems.add(place, `this change breaks the contract that ${model} has in prod: it ${what}`, hint);
    } else if (breaks.length > 0) {
      const message = `The change of ${model} breaks its contract: it ${listSome(breaks.map(([, what]) => what))}.`;
      hazards.push({ name: 'breaks-contract', model, message });
    }
    const loosened = after ? loosenedTerms(old, after.definition.contract) : [];
    if (loosened.length > 0)
      hazards.push({ name: 'loosens-sla', model, message: `${model} promises less ${loosened.join(' and ')}.` });
  }
  return hazards;
}
