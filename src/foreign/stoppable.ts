/** A server goes on with a query that nobody waits for. So `stop` ends it from a second connection, if it can. */
export async function stoppable<T>(
  signal: AbortSignal | undefined,
  stop: () => Promise<unknown>,
  work: () => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const onAbort = () => void stop().catch(() => undefined);
  signal?.addEventListener('abort', onAbort);
  try {
    return await work();
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
}
