import { PROD } from '../model/environment.ts';
import { carriesState, type Model } from '../model/model.ts';
import { isTrusted, ledgerOf, record, type Ledger, type Situation } from './ledger.ts';

/**
 * A table that carries state cannot lose single intervals. So until prod serves it, it begins anew whenever it has
 * some that this job may not count, or the table that it continues has moved on: empty, or as a copy of that one.
 */
export function restartOf(model: Model, { ledgers, outlook }: Situation): Ledger | undefined {
  const ledger = ledgerOf(ledgers, model);
  if (!carriesState(model) || ledger.wasServed) return undefined;
  const source = ledgers.get(model.version.continues?.relation ?? '');
  const isBehind =
    source !== undefined &&
    (outlook.environment === PROD
      ? ledger.copiedRevision !== source.revision
      : typeof ledger.copiedRevision !== 'number');
  if (!isBehind && ledger.entries.every((entry) => entry.isStale === true || isTrusted(entry, outlook)))
    return undefined;

  const entries = (source?.entries ?? []).map(({ start, end, isStale, isVoid, isPartial }) => ({
    ...{ start, end, checks: [], isStale, isVoid, isPartial },
    ...(!isStale && { isInherited: true as const }),
  }));
  return { ...ledger, entries: record([], entries), revision: ledger.revision + 1, copiedRevision: source?.revision };
}
