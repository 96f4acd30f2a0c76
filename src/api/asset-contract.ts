import { termOf, type Contract } from '../model/contract.ts';
import type { Graph } from '../model/graph.ts';

/** What a deployed model or source promises. */
export interface AssetContract {
  /** Its columns and its grain are binding. */
  readonly isEnforced: boolean;
  readonly grains: readonly (readonly string[])[];
  /** These two are in words: "26 hours by loaded_at", "99% over 30 days". */
  readonly freshness: string | null;
  readonly completeness: string | null;
  /** The columns that promise more than a type. */
  readonly columns: readonly {
    readonly name: string;
    readonly isRequired: boolean;
    readonly unit: string | null;
    readonly allowedValues: readonly string[] | null;
  }[];
}

/** A source's contract is deployed with its readers. */
function findContract(graph: Graph, name: string): Contract | undefined {
  const sources = () => graph.models.flatMap(({ definition }) => definition.sourceContracts ?? []);
  return (graph.find(name)?.definition ?? sources().find((source) => source.name === name))?.contract;
}

export function contractOf(graph: Graph, asset: string): AssetContract | null {
  const contract = findContract(graph, asset);
  if (!contract) return null;
  const { isEnforced, grains, freshness, completeness, units, allowedValues } = contract;
  const required = contract.columns.filter(({ isRequired }) => isRequired).map(({ name }) => name);
  const names = new Set([...required, ...[...units, ...allowedValues].map(([name]) => name)]);
  return {
    isEnforced,
    grains,
    freshness: freshness ? freshness.maxAge.text + (freshness.column ? ` by ${freshness.column}` : '') : null,
    completeness: completeness ? `${completeness.percent}% over ${completeness.window.text}` : null,
    columns: Array.from(names, (name) => ({
      name,
      isRequired: required.includes(name),
      unit: termOf(units, name) ?? null,
      allowedValues: termOf(allowedValues, name) ?? null,
    })),
  };
}
