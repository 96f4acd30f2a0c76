import { ASSETS } from './assets.ts';
import { CONTRACTS } from './contracts.ts';
import { CORE } from './core.ts';
import { HOOKS } from './hooks.ts';
import { NOTIFICATIONS } from './notifications.ts';
import { QUALITY } from './quality.ts';
import { REVIEW_DIFFS } from './review-diffs.ts';

/** The history of our schema. A released entry never changes; a change is a new entry at the end. */
export const MIGRATIONS: readonly string[] = [CORE, NOTIFICATIONS, HOOKS, REVIEW_DIFFS, QUALITY, CONTRACTS, ASSETS];
