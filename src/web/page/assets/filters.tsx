import { useEffect, useState } from 'preact/hooks';
import type { AssetSummary } from '../../../index.ts';
import { setParams } from '../address.ts';

/** The address follows once the typing pauses, so that half a selector is not sent. */
export function Search({ text }: { text: string }) {
  const [typed, setTyped] = useState(text);
  useEffect(() => setTyped(text), [text]);
  useEffect(() => {
    if (typed === text) return;
    const timer = setTimeout(() => setParams({ q: typed }), 250);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Search or selector"
      placeholder="Search, or select: +shop.orders, tag:finance"
      spellcheck={false}
      value={typed}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
    />
  );
}

export function GroupFilter({ assets, chosen = '' }: { assets: readonly AssetSummary[]; chosen?: string }) {
  const groups = [...new Set([chosen, ...assets.map(({ group }) => group ?? '')])].filter(Boolean).sort();
  return groups.length === 0 ? null : (
    <select
      aria-label="Group"
      value={chosen}
      onChange={({ currentTarget }) => setParams({ group: currentTarget.value })}
    >
      <option value="">All groups</option>
      {groups.map((group) => (
        <option key={group} value={group}>
          {group}
        </option>
      ))}
    </select>
  );
}
