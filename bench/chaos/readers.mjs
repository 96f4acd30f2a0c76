// Readers of prod, which check all that they see.
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { faultsIn, lossesBetween, READS } from './oracle.mjs';

/** Leaves most of a core to the workers. */
const BREATH_MILLIS = 40;

export const inOneStatement = async (query) => (await query(`SELECT ${READS.join(', ')}`)).rows[0];

/** As a report does: a snapshot first, and then one model after another, holding their locks. */
export async function inOneSnapshot(query) {
  const statements = READS.toReversed().map((read) => `SELECT ${read}`);
  await query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
  const results = await query(`${statements.join('; ')}; COMMIT`);
  return Object.assign({}, ...results.map(({ rows }) => rows[0]));
}

/** Any other error, such as a missing view or a deadlock, is tidemark's doing. */
const isOutage = (error) => !(error instanceof pg.DatabaseError) || /^(08|57P)/.test(error.code);

export async function keepReading(read, { cluster, report, reverts }, signal) {
  let last;
  while (!signal.aborted) {
    const client = new pg.Client({ connectionString: cluster.url, application_name: 'reader' });
    client.on('error', () => undefined);
    try {
      await client.connect();
      for (; !signal.aborted; await sleep(BREATH_MILLIS)) {
        const { ended } = reverts;
        const seen = await read((text) => client.query(text));
        const losses = last ? lossesBetween(last.seen, seen, reverts.begun > last.ended) : [];
        for (const fault of [...faultsIn(seen), ...losses]) report.violation(`A reader saw ${fault}`);
        last = { seen, ended };
        report.reads++;
      }
    } catch (error) {
      if (!isOutage(error)) report.violation(`A reader failed: ${error.message}`);
      await sleep(100);
    } finally {
      await client.end();
    }
  }
}
