export const EVENTS = ['approval', 'failure', 'warning', 'break'] as const;

/** It leaves the warehouse, so it holds names, times and counts: never a row's values, SQL or PostgreSQL's messages. */
export interface Notification {
  readonly event: (typeof EVENTS)[number];
  /** Null for what concerns them all. */
  readonly environment: string | null;
  /** One line. Like the others, it is plain text, and is escaped when it is sent. */
  readonly title: string;
  readonly lines?: readonly string[];
  readonly jobId?: string;
  readonly model?: string;
  /** For programs. Only the JSON form has it. */
  readonly data?: Readonly<Record<string, unknown>>;
  /** Of those with the same key within a week, only the first is sent. */
  readonly key?: string;
}

export interface StoredNotification extends Omit<Notification, 'key'> {
  readonly id: string;
  readonly time: string;
}
