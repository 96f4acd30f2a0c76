import type { DatabaseError } from 'pg';
import { describeProblem, TidemarkError, type Place } from '../errors.ts';

/** The warehouse cannot be reached, or will not let us in. Work waits for it rather than fails. */
export class ConnectionError extends TidemarkError {
  override name = 'ConnectionError';
}

/** Work that cannot go on yet, and is tried again. The message says what it waits for. */
export class NotYet extends TidemarkError {
  override name = 'NotYet';
}

/** The same, where the work itself says when, in milliseconds. */
export class RetryLater extends NotYet {
  constructor(
    message: string,
    readonly delay: number,
  ) {
    super(message);
  }
}

/** An error from PostgreSQL, placed in the user's file if the SQL was theirs. */
export class SqlError extends TidemarkError {
  override name = 'SqlError';
  readonly code: string;

  constructor(
    readonly reported: DatabaseError,
    readonly place?: Place,
  ) {
    const hint = [reported.detail, reported.hint ?? remedyFor(reported)].filter(Boolean).join(' ') || undefined;
    super(
      place
        ? describeProblem({ ...place, message: reported.message, hint })
        : `${reported.message}${hint ? `. ${hint}` : ''}`,
    );
    this.code = reported.code ?? '';
  }
}

export const SERIALIZATION_FAILURE = '40001';
export const DEADLOCK = '40P01';
export const DEPENDENT_OBJECTS_EXIST = '2BP01';
export const LOCK_NOT_AVAILABLE = '55P03';
export const INSUFFICIENT_PRIVILEGE = '42501';

function remedyFor({ code }: DatabaseError): string | undefined {
  return code === INSUFFICIENT_PRIVILEGE ? 'Grant the privilege to the role that tidemark connects as.' : undefined;
}

export function hasCode(error: unknown, ...codes: string[]): error is SqlError {
  return error instanceof SqlError && codes.includes(error.code);
}

const TRANSIENT = [
  '08', // connection
  '25006', // read-only, as during a failover
  '25P03', // idle in a transaction for too long
  SERIALIZATION_FAILURE,
  DEADLOCK,
  '53100', // disk full
  '53300', // too many connections
  LOCK_NOT_AVAILABLE,
  '57P0', // shutdown, crash, backend terminated
];

export function isTransient(error: unknown): boolean {
  if (error instanceof SqlError) return TRANSIENT.some((prefix) => error.code.startsWith(prefix));
  return error instanceof ConnectionError || error instanceof NotYet;
}
