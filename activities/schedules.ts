import { Context } from '@temporalio/activity';
import { Client, isGrpcServiceError } from '@temporalio/client';
import { messageOf, required, TidemarkError } from '../src/errors.ts';
import { readWarehouseState } from '../src/state/schema.ts';
import { Schedules } from '../src/temporal/schedules.ts';
import type { Database } from '../src/warehouse/database.ts';
import { NotYet } from '../src/warehouse/errors.ts';

const CALL_MILLIS = 10_000;

/** Invalid argument, permission denied, unimplemented and unauthenticated. */
const REFUSALS: readonly number[] = [3, 7, 12, 16];

/** Through the worker's own connection to Temporal. */
export async function workerSchedules(database: Database): Promise<Schedules> {
  const { connection, options } = Context.current().client;
  // Without the worker's data converter, which the workers that take the ticks may lack.
  const client = new Client({ connection, namespace: options.namespace });
  const { id } = await database.read(readWarehouseState);
  return new Schedules(client, required(id, 'warehouse id'), (request) =>
    client.withDeadline(Date.now() + CALL_MILLIS, request).catch((error: unknown) => {
      const cause = [error, (error as Error).cause].find(isGrpcServiceError);
      if (error instanceof TypeError || (cause && REFUSALS.includes(cause.code)))
        throw new TidemarkError(`Temporal refused a change of a Schedule: ${cause?.details ?? messageOf(error)}.`);
      throw new NotYet('Waiting for Temporal to take a change of a Schedule.');
    }),
  );
}
