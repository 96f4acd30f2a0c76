export { tidemarkBackfill } from './backfill.ts';
export { tidemarkPlan } from './plan.ts';
export { tidemarkPromote } from './promote.ts';
export { tidemarkRun } from './run.ts';
