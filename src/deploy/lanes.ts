import type { Workplace } from './store.ts';

/** Uses the activity's own slot, and whichever others are free. After a failure it waits for what has begun. */
export async function inLanes<T>(
  { borrowSlot }: Workplace,
  tasks: readonly (() => Promise<T>)[],
  most = tasks.length,
): Promise<T[]> {
  const results: T[] = [];
  const queue = [...tasks.entries()];
  const takeNext = async () => {
    const [position, task] = queue.shift() ?? [];
    if (position === undefined || !task) return;
    results[position] = await task().catch((error: unknown) => {
      queue.length = 0;
      throw error;
    });
  };
  const drain = async (step: () => Promise<void> | undefined) => {
    for (let running = step(); running; running = queue.length > 0 ? step() : undefined) await running;
  };
  const lanes = await Promise.allSettled([
    drain(takeNext),
    ...tasks.slice(1, most).map(() => drain(() => borrowSlot(takeNext))),
  ]);
  for (const lane of lanes) if (lane.status === 'rejected') throw lane.reason;
  return results;
}
