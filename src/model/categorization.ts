import type { Column } from './definition.ts';
import type { Fingerprint } from './fingerprint.ts';
import { hashOf } from './hash.ts';
import type { Version } from './model.ts';

export type Category = 'breaking' | 'non_breaking';

/**
 * A person's word on a change. It works by altering the hashes that the model shows to its readers: the old ones for
 * `non_breaking`, so that they keep their tables, and new ones for `breaking`, so that they keep none.
 */
export interface Categorization {
  readonly category: Category;
  /** The data hash of the version that it was given for. */
  readonly data: string;
  /** From the computed hash to the one that is shown. Each lasts for as long as the model computes that hash. */
  readonly aliases: Readonly<Record<string, string>>;
}

export function categorize(
  category: Category,
  computed: Fingerprint,
  columns: readonly Column[],
  before: Version,
): Categorization {
  const { data, rows } = computed;
  if (category === 'breaking') return { category, data, aliases: { [rows]: hashOf(rows, before.fingerprint.data) } };
  // A reader whose own types change has new hashes all the same.
  const kept = columns.map(({ name }, i) => {
    const position = before.columns.findIndex((old) => old.name === name);
    return [computed.columns[i], before.fingerprint.columns[position]];
  });
  const pairs = [[rows, before.fingerprint.rows], ...kept].filter(([from, to]) => to !== undefined && from !== to);
  return { category, data, aliases: Object.fromEntries(pairs) as Record<string, string> };
}

/** Applies what still holds of a categorization, which may be from an earlier version. */
export function withCategorization(
  computed: Fingerprint,
  given: Categorization | undefined,
): Pick<Version, 'fingerprint' | 'categorization'> {
  const hashes = new Set([computed.rows, ...computed.columns]);
  const aliases = Object.fromEntries(Object.entries(given?.aliases ?? {}).filter(([from]) => hashes.has(from)));
  if (!given || (given.data !== computed.data && Object.keys(aliases).length === 0)) return { fingerprint: computed };
  const shown = (hash: string) => aliases[hash] ?? hash;
  return {
    fingerprint: { ...computed, rows: shown(computed.rows), columns: computed.columns.map(shown) },
    categorization: { ...given, aliases },
  };
}

/** The category that a person gave to this very version. */
export function givenCategory({ categorization, fingerprint }: Version): Category | undefined {
  return categorization?.data === fingerprint.data ? categorization.category : undefined;
}

/** Someone has said that readers need not follow a change which the analysis would have had them follow. */
export function isVouchedFor({ categorization }: Version): boolean {
  return categorization?.category === 'non_breaking' && Object.keys(categorization.aliases).length > 0;
}
