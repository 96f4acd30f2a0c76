import { TidemarkError } from '../errors.ts';
import { environmentName } from '../model/environment.ts';
import { canonicalName } from '../sql/names.ts';
import { readEvidence, type EvidenceFilter, type EvidenceRecord } from '../state/evidence.ts';
import { toIso } from '../time/instant.ts';
import { windowIn } from '../time/window.ts';
import { UTC } from '../time/zone.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import type { Session } from './session.ts';

/** `start` and `end` are of the time of checking, in UTC. */
export type EvidenceOptions = Omit<EvidenceFilter, 'since' | 'until'> & Pick<TimeOptions, 'start' | 'end'>;

const PAGE_ROWS = 5000;

/** Page by page, so that years of it need no more memory than a day. */
export async function* streamEvidence(session: Session, options: EvidenceOptions): AsyncGenerator<EvidenceRecord> {
  const { id, now } = await session.read((_, state) => Promise.resolve(state));
  const { start, end } = windowIn(outlookOf('', options, now), UTC);
  if (id === undefined) return;
  const { environment, model } = options;
  const filter = {
    ...options,
    environment: environment && environmentName(environment),
    model: model && (canonicalName(model) ?? model),
    since: start === undefined ? undefined : toIso(start),
    until: end === undefined ? undefined : toIso(end),
  };
  const database = await session.database();
  const read = (wanted: EvidenceFilter, after: string, limit: number) =>
    database.read((tx) => readEvidence(tx, wanted, after, limit));
  // An empty export of a mistyped name would look like a clean record.
  for (const key of ['environment', 'model', 'run'] as const) {
    if (filter[key] !== undefined && (await read({ [key]: filter[key] }, '0', 1)).length === 0)
      throw new TidemarkError(`There is no evidence of ${key} ${filter[key]}. Is the name right?`);
  }
  for (let after: string | undefined = '0'; after !== undefined;) {
    const page: EvidenceRecord[] = await read(filter, after, PAGE_ROWS);
    yield* page;
    after = page[PAGE_ROWS - 1]?.id;
  }
}
