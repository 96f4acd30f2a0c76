/** Limits the SQL that runs at once, on a worker whose own limit on activities is not ours to set. */
export class Slots {
  readonly #waiting = new Set<() => void>();

  constructor(private free: number) {}

  async use<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await this.turn(signal);
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.free++;
    }
  }

  /** Runs the work only if a slot is free now. */
  borrow<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> | undefined {
    return this.free > 0 ? this.use(signal, work) : undefined;
  }

  private turn(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const admit = () => {
        this.#waiting.delete(admit);
        resolve();
      };
      this.#waiting.add(admit);
      signal.addEventListener('abort', () => {
        if (this.#waiting.delete(admit)) reject(signal.reason as Error);
      });
    });
  }
}
