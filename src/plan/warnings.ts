import { PROD } from '../model/environment.ts';
import type { Model } from '../model/model.ts';
import { holdersOf } from '../model/sensors.ts';
import { intersect } from '../time/span.ts';
import { listSome } from '../words.ts';
import type { Forecast } from './forecast.ts';
import { ledgerOf, type Situation } from './ledger.ts';
import type { Spread } from './staleness.ts';

export function restatementWarnings(
  { stale, restated, stops }: Spread,
  { graph, ledgers, outlook }: Situation,
): string[] {
  const isKept = (model: Model) =>
    outlook.environment !== PROD && stale.has(model.version.relation) && ledgerOf(ledgers, model).guardian !== null;
  const inherits = (model: Model) =>
    intersect(ledgerOf(ledgers, model).entries, restated.get(model.version.relation) ?? []).some(
      ({ isInherited }) => isInherited,
    );
  const [kept = [], heirs = []] = [isKept, inherits].map((test) => [
    ...new Set(graph.nodes.filter(test).map(({ name }) => name)),
  ]);
  return [
    stops.size > 0 ? `The restatement stops at ${listSome([...stops])}, because of disable_restatement.` : [],
    heirs.length > 0
      ? `What earlier versions of ${listSome(heirs)} wrote is not restated. --reprocess-model builds such a model anew.`
      : [],
    kept.length > 0 ? `prod serves the same table of ${listSome(kept)}, so only a restatement of prod changes it.` : [],
  ].flat();
}

export function holdWarnings({ model, gaps }: Forecast): string[] {
  return (gaps.length > 0 && model.version.role !== 'retired' ? holdersOf(model) : []).map(
    ({ name }) => `${model.name} and its readers will be built only as far as sensor ${name} finds the source ready.`,
  );
}

export function gapWarnings(work: readonly Forecast[], isProd: boolean): string[] {
  const names = (writes: boolean) =>
    work.filter((item) => item.writes === writes && item.waiting.length > 0).map(({ model }) => model.name);
  const [behind, waiting] = [names(false), names(true)];
  const warnings: string[] = [];
  if (isProd && behind.length > 0) {
    warnings.push(
      `Intervals are due in ${listSome(behind)}, which this plan leaves alone. \`tidemark run\` fills them, as does --run.`,
    );
  }
  if (waiting.length > 0) {
    const cause =
      !isProd && behind.length > 0
        ? `prod's tables are fresh (${listSome(behind)}). \`tidemark run\` brings those forward`
        : 'its parents are complete';
    warnings.push(`${listSome(waiting)} will be built only as far as ${cause}.`);
  }
  return warnings;
}

export function metadataWarnings({ name, definition: { metadata }, version }: Model): string[] {
  return [...metadata.grains.flat(), ...metadata.columnDescriptions.map(([column]) => column)]
    .filter((described) => !version.columns.some((column) => column.name === described))
    .map((column) => `${name} has no column ${column}, which its grain or descriptions name.`);
}
