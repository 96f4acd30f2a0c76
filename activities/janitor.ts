import { syncEnvironment } from '../src/deploy/scheduling.ts';
import { TidemarkError } from '../src/errors.ts';
import { expireEnvironments } from '../src/janitor/environments.ts';
import { trimRecords } from '../src/janitor/records.ts';
import { dropRelations } from '../src/janitor/relations.ts';
import { reportOf, together } from '../src/janitor/report.ts';
import { dropSchemas } from '../src/janitor/schemas.ts';
import type { Retention } from '../src/model/retention.ts';
import { readRetention } from '../src/state/environments.ts';
import { readSchedules } from '../src/state/schedules.ts';
import type { Database } from '../src/warehouse/database.ts';
import type { JanitorInput } from '../workflows/janitor.ts';
import { janitorAttempt } from './attempt.ts';
import { workerSchedules } from './schedules.ts';

export function janitorActivities(warehouse: Database) {
  return {
    tidemarkExpire: (input: JanitorInput) =>
      janitorAttempt(warehouse, 'expire', async (database) => {
        const environments = await expireEnvironments(database, await retentionOf(database, input), input.only);
        // All of them, since an earlier attempt may have deleted an environment and got no further.
        const scheduled = new Set((await database.read(readSchedules)).flatMap(({ environment }) => environment ?? []));
        for (const name of scheduled) await syncEnvironment(database, await workerSchedules(database), name);
        return reportOf(together(environments, await dropSchemas(database, input.only)));
      }),
    tidemarkSweep: (input: JanitorInput) =>
      janitorAttempt(warehouse, 'sweep', async (database) =>
        reportOf(await dropRelations(database, { ttl: await ttlOf(database, input), released: input.released ?? [] })),
      ),
    tidemarkTrim: (input: JanitorInput) =>
      janitorAttempt(warehouse, 'trim', async (database) => trimRecords(database, await ttlOf(database, input))),
  };
}

async function retentionOf(database: Database, input: JanitorInput): Promise<Retention> {
  const retention = input.retention ?? (await database.read(readRetention));
  if (!retention) throw new TidemarkError('No times to live are stored; `tidemark schedule sync` stores them.');
  return retention;
}

async function ttlOf(database: Database, input: JanitorInput): Promise<number> {
  return input.ignoreTtl ? 0 : (await retentionOf(database, input)).snapshotTtl;
}
