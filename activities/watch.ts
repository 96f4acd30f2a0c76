import { measureSlas, recordSlas, subjectsOf } from '../src/contracts/watch.ts';
import { readEnvironment } from '../src/state/environments.ts';
import { readWarehouseState } from '../src/state/schema.ts';
import { janitorAttempt, type Resources } from './attempt.ts';

/** It takes no slot, since a worker that is busy with a long backfill is when data gets late. */
export function watchActivities({ database: warehouse, store }: Resources) {
  return {
    tidemarkMeasureSlas: (environment: string, run: string) =>
      janitorAttempt(
        warehouse,
        'watch',
        async (database) => {
          const [{ now }, record] = await database.read(
            async (tx) => [await readWarehouseState(tx), await readEnvironment(tx, environment)] as const,
          );
          if (record?.invalidatedAt !== null) return 0;
          const { graph } = await store.deployments.get(record.deployment);
          const results = await measureSlas(database, graph, subjectsOf(graph), now);
          await recordSlas(database, graph, results, { run, environment, mode: 'scheduled' });
          return results.filter(({ isBreach }) => isBreach).length;
        },
        { name: 'The watch of SLAs', environment },
      ),
  };
}
