import {
  DEADLOCK,
  DEPENDENT_OBJECTS_EXIST,
  hasCode,
  isTransient,
  LOCK_NOT_AVAILABLE,
  SqlError,
} from '../warehouse/errors.ts';
import { ViewBusy } from '../warehouse/view-locks.ts';
import type { Kept, Removed } from './report.ts';

/** One object that cannot be dropped must not stop the pass. Any other error is thrown again. */
export function keptAfter(error: unknown, subject: Removed): Kept {
  if (error instanceof ViewBusy) return { ...subject, cause: 'busy', reason: `a transaction is using ${error.view}` };
  if (hasCode(error, LOCK_NOT_AVAILABLE, DEADLOCK))
    return { ...subject, cause: 'busy', reason: 'a transaction is using it' };
  if (!(error instanceof SqlError) || isTransient(error)) throw error;
  const { message, detail } = error.reported;
  return error.code === DEPENDENT_OBJECTS_EXIST
    ? { ...subject, cause: 'dependents', reason: detail?.split('\n')[0] ?? message }
    : { ...subject, cause: 'refused', reason: message };
}
