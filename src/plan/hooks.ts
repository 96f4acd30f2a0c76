import type { Deployment } from '../model/environment.ts';
import { statementDigest } from '../model/fingerprint.ts';
import { listSome } from '../words.ts';

/** A note for each of `before_all` and `after_all` whose statements are not those that the environment has. */
export function describeHooks(current: Deployment | undefined, target: Pick<Deployment, 'hooks'>): string[] {
  return (['before_all', 'after_all'] as const).flatMap((key) => {
    const [old, next] = [(current?.hooks?.[key] ?? []).map(statementDigest), target.hooks?.[key] ?? []];
    if (old.join() === next.map(statementDigest).join()) return [];
    if (next.length === 0) return [`${key} is removed.`];
    const known = new Set(old);
    const added = next
      .filter((statement) => !known.has(statementDigest(statement)))
      .map(({ text }) => text.replace(/\s+/g, ' '));
    return [added.length > 0 ? `${key} will run new statements: ${listSome(added)}` : `${key} changed.`];
  });
}
