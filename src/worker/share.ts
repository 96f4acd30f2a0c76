interface Shared {
  users: number;
  readonly stopping: AbortController;
  readonly running: Promise<void>;
}

const byConnection = new WeakMap<object, Map<string, Shared>>();

/**
 * Keeps a service running until all who asked for it have ended, and throws if it fails. The SDK allows one worker of
 * a task queue on a connection, while a process may have several workers with the plugin.
 */
export async function share(
  connection: object,
  key: string,
  ended: Promise<unknown>,
  run: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const services = byConnection.get(connection) ?? new Map<string, Shared>();
  const stopping = new AbortController();
  const shared = services.get(key) ?? { users: 0, stopping, running: run(stopping.signal) };
  byConnection.set(connection, services.set(key, shared));
  shared.users++;
  try {
    await Promise.race([ended, shared.running]);
  } finally {
    if (--shared.users === 0) {
      services.delete(key);
      shared.stopping.abort();
      await shared.running;
    }
  }
}
