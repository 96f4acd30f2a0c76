/** Does the work while no other process holds the lock at this path. A dead process's lock lapses in seconds. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const { lock } = await import('proper-lockfile');
  const release = await lock(path, {
    lockfilePath: path,
    realpath: false,
    retries: { retries: 6000, factor: 1, minTimeout: 100 },
  });
  try {
    return await work();
  } finally {
    await release();
  }
}
