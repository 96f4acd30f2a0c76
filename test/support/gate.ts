import { eventually } from './folder.ts';
import { DAILY, IN_BATCH } from './sandbox.ts';

const GATE = 7;

/** A last statement for a model, at which its batches stop with their rows written while the gate is shut. */
export const AT_GATE = `;\nDO $$ BEGIN PERFORM pg_advisory_xact_lock_shared(${GATE}); END $$`;

export function gateOf(box) {
  return {
    shut: () => box.sql(`SELECT pg_advisory_lock(${GATE})`),
    open: () => box.sql(`SELECT pg_advisory_unlock(${GATE})`),
    /** The process that waits at it. */
    waiting: () =>
      box.value(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`),
  };
}

/** Gives the sandbox a gate, and the model shop.orders that stops at it. */
export function withGatedModel(box, kind = DAILY) {
  box.model('shop.orders', kind, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}${AT_GATE}`);
  return Object.assign(box, gateOf(box), {
    start: (executionTime = '2026-01-11') => box.tidemark.run('prod', { executionTime, allowNoWorker: true }),
    copies: async () => (await box.sql('SELECT count(*), count(DISTINCT id) FROM shop.orders'))[0].map(Number),
    batchesOf: (handle) => box.count(`tidemark.batches WHERE job = '${handle.id}'`),
  });
}

/** Does at once what Temporal does after ten seconds without a heartbeat. The chaos test waits for the real thing. */
export async function giveUpOnAttempt(box, run) {
  const client = await box.temporal();
  const workflowId = `${run.workflowId}/shop.orders`;
  const [pending] = (await client.workflow.getHandle(workflowId).describe()).raw.pendingActivities;
  // On a busy machine, Temporal may have got there first.
  await client.activity
    .fail({ workflowId, activityId: pending?.activityId }, new Error('Silent'))
    .catch(() => undefined);
}

/** Freezes a worker whose batch waits at the gate, has another write that batch, and thaws the first. */
export async function finishWhileFrozen(box, run, frozen) {
  frozen.kill('SIGSTOP');
  await box.open();
  await box.startWorker();
  await giveUpOnAttempt(box, run);
  await eventually(async () => (await box.copies())[0] === 30);
  frozen.kill('SIGCONT');
  await run.result();
}
