export { tidemarkBackfill } from './backfill.ts';
export { tidemarkJanitor } from './janitor.ts';
export { tidemarkNotify } from './notify.ts';
export { tidemarkPlan } from './plan.ts';
export { tidemarkPromote } from './promote.ts';
export { tidemarkRun } from './run.ts';
export { tidemarkTick } from './tick.ts';
export { tidemarkWatch } from './watch.ts';
