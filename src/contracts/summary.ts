import { termOf, type Contract, type SourceContract } from '../model/contract.ts';
import type { Column } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { sourceContractsIn } from './columns.ts';

export interface ContractColumn {
  readonly name: string;
  /** As PostgreSQL spells it. */
  readonly type: string;
  readonly notNull: boolean;
  readonly description: string | null;
  readonly unit: string | null;
  readonly allowedValues: readonly string[] | null;
}

/** A contract as plain data, for people and other tools. */
export interface ContractSummary {
  readonly name: string;
  readonly isSource: boolean;
  /** Without it, the columns are only those that it has today. */
  readonly isEnforced: boolean;
  readonly file: string;
  readonly line: number;
  readonly description: string | null;
  readonly owner: string | null;
  readonly tags: readonly string[];
  readonly columns: readonly ContractColumn[];
  readonly grains: readonly (readonly string[])[];
  readonly timeColumn: string | null;
  readonly freshness: { readonly maxAge: string; readonly seconds: number; readonly column: string | null } | null;
  readonly completeness: { readonly percent: number; readonly window: string } | null;
  /** A model's own, besides those of the contract. */
  readonly audits: readonly { readonly name: string; readonly blocking: boolean }[];
}

type About = Omit<SourceContract, 'contract'>;

function summarize(about: About, contract: Contract, columns: readonly Column[], model?: Model): ContractSummary {
  const { isEnforced, file, line, grains, freshness, completeness } = contract;
  const { kind, metadata, checks = [] } = model?.definition ?? {};
  return {
    ...{ name: about.name, isSource: !model, isEnforced, file, line },
    description: about.description ?? null,
    owner: about.owner ?? null,
    tags: metadata?.tags ?? [],
    columns: columns.map(({ name, type }) => ({
      name,
      type,
      notNull: contract.columns.some((column) => column.name === name && column.isRequired),
      description: termOf(about.columnDescriptions, name) ?? null,
      unit: termOf(contract.units, name) ?? null,
      allowedValues: termOf(contract.allowedValues, name) ?? null,
    })),
    grains: isEnforced ? grains : [],
    timeColumn: kind?.name === 'INCREMENTAL_BY_TIME_RANGE' ? kind.timeColumn : null,
    freshness: freshness
      ? { maxAge: freshness.maxAge.text, seconds: freshness.maxAge.millis / 1000, column: freshness.column ?? null }
      : null,
    completeness: completeness ? { percent: completeness.percent, window: completeness.window.text } : null,
    audits: checks
      .filter(({ label, source }) => source === undefined && !label.startsWith('contract_'))
      .map(({ label, blocking }) => ({ name: label, blocking })),
  };
}

/** Those of the sources that are read, and then those of the models. */
export function contractsIn({ models }: Graph): ContractSummary[] {
  const seen = new Map(models.flatMap(({ version }) => version.surroundings.sources));
  const sources = sourceContractsIn(models.map(({ definition }) => definition)).map(({ contract, ...about }) => {
    const isPromised = ({ name }: Column) => !contract.isEnforced || contract.columns.some((own) => own.name === name);
    return summarize(about, contract, seen.get(about.name)?.filter(isPromised) ?? contract.columns);
  });
  const own = models.flatMap((model) => {
    const { contract, metadata, name } = model.definition;
    return contract ? [summarize({ ...metadata, name }, contract, model.version.columns, model)] : [];
  });
  return [sources, own].flatMap((group) => group.sort((a, b) => (a.name < b.name ? -1 : 1)));
}
