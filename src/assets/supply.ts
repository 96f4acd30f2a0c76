import type { Graph } from '../model/graph.ts';
import { PROD } from '../model/environment.ts';
import { nodeId, type Model } from '../model/model.ts';
import type { Taint } from '../plan/readiness.ts';
import type { Sql } from '../sql/text.ts';
import { countFailures, saveMaterialization } from '../state/materializations.ts';
import { relationsOf } from '../state/ledgers.ts';
import type { Occasion } from '../state/evidence.ts';
import type { Database } from '../warehouse/database.ts';
import { RetryLater } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Batch } from '../warehouse/writers/writer.ts';
import { assetOf, hasDeps, materialize, type Yield } from './materialize.ts';
import { CodeFailed, type Runner } from './runner.ts';
import { Spool } from './spool.ts';

/** The versions of ledger rows, which change with every write and every restatement. */
interface Stamps {
  readonly own: string;
  readonly feeders: string;
}

/** Rolls a batch back, so that an asset's code runs while no lock is held. The batch then starts again. */
class RowsNeeded extends Error {
  constructor(
    readonly batches: readonly Batch[],
    readonly stamps: Stamps,
  ) {
    super('An asset has not given its rows yet.');
  }
}

const keyOf = ({ model, span }: Batch) => `${model.version.relation} ${span.start} ${span.end}`;

/** Brings the rows of assets to the batches of one activity. */
export class AssetSupply {
  readonly #spool = new Spool();
  readonly #ready = new Map<string, { readonly rows: Yield; readonly stamps: Stamps }>();
  /** By the transaction that is open. */
  readonly #written = new Set<Model>();
  #isJoint = false;

  constructor(
    readonly runner: Runner,
    private readonly database: Database,
    private readonly job: Occasion,
    private readonly graph: Graph,
  ) {}

  /** Rows that may have come from one environment's resources count only there. */
  get taint(): Taint {
    const { environment } = this.job.outlook;
    return this.runner.hasReadEnvironment && environment !== PROD ? { assumedIn: environment } : {};
  }

  /** Runs a batch's transaction again and again, until it has the rows of all the assets that it writes. */
  async commit<T>(transaction: () => Promise<T>, { isJoint = false } = {}): Promise<T> {
    for (this.#isJoint = isJoint; ;) {
      this.#written.clear();
      try {
        const result = await transaction();
        this.#ready.clear();
        await this.#spool.clear();
        return result;
      } catch (error) {
        if (!(error instanceof RowsNeeded)) throw error;
        for (const batch of error.batches)
          this.#ready.set(keyOf(batch), { rows: await this.call(batch), stamps: error.stamps });
      }
    }
  }

  /** Under the batch's lock: confirms that the rows of a gap's first batch are there, and that nothing has moved since. */
  async require(tx: Transaction, batches: Iterable<Batch>): Promise<void> {
    const [first] = batches;
    if (!first || this.followsUncommitted(first.model)) return;
    const stamps = await this.readStamps(tx, first.model);
    const isFresh = (batch: Batch) => {
      const { rows, stamps: then } = this.#ready.get(keyOf(batch)) ?? {};
      return then?.own === stamps.own && (then.feeders === stamps.feeders || !rows?.hasQueried);
    };
    if (isFresh(first)) return;
    throw new RowsNeeded(this.#isJoint ? [...batches].filter((batch) => !isFresh(batch)) : [first], stamps);
  }

  /** Every write goes through this. For an asset, it gives what puts the rows in a table. */
  loaderOf(tx: Transaction, batch: Batch): Batch['load'] {
    const { model } = batch;
    this.#written.add(model);
    if (!model.definition.asset) return undefined;
    return async (table: Sql) => {
      const spooled = this.followsUncommitted(model) ? undefined : this.#ready.get(keyOf(batch));
      const rows = spooled?.rows ?? (await this.call(batch, tx));
      const count = await this.#spool.copy(tx, rows.chunks, table, model.version.columns, assetOf(batch));
      await saveMaterialization(tx, this.job, batch, { ...rows, count });
      return count;
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.runner.close(), this.#spool.clear()]);
  }

  /** A joint batch has written one of its parents, which only that transaction sees. So there it must run. */
  private followsUncommitted(model: Model): boolean {
    return this.graph.feeders(model).some((feeder) => this.#written.has(feeder));
  }

  private readStamps(tx: Transaction, model: Model): Promise<Stamps> {
    return tx.row(
      `SELECT (SELECT xmin::text FROM tidemark.relations WHERE id = $1) AS own,
              (SELECT coalesce(string_agg(xmin::text, ' ' ORDER BY id), '') FROM tidemark.relations WHERE id = ANY($2)) AS feeders`,
      [model.version.relation, relationsOf(this.graph.feeders(model))],
    );
  }

  private async call(batch: Batch, open?: Transaction): Promise<Yield> {
    const rows: Yield = { startedAt: Date.now(), chunks: [], logs: [] };
    const work = (tx?: Transaction) => materialize(batch, rows, this.runner, this.#spool, tx);
    try {
      const needsTransaction = !open && (hasDeps(batch) || assetOf(batch).concurrency !== undefined);
      await (needsTransaction ? this.database.transaction(work, { isRepeatable: hasDeps(batch) }) : work(open));
      return rows;
    } catch (error) {
      throw error instanceof CodeFailed ? await this.afterFailure(batch, rows, error) : error;
    }
  }

  /** Counted in the warehouse, since Temporal's own count takes in waits and lost workers too. */
  private async afterFailure(batch: Batch, rows: Yield, error: CodeFailed): Promise<Error> {
    const failures = await this.database.transaction(async (tx) => {
      await saveMaterialization(tx, this.job, batch, { ...rows, error: error.message });
      return countFailures(tx, this.job, batch);
    });
    const { attempts, delay, maxDelay } = assetOf(batch).retry;
    if (error.fault.isFinal || failures >= attempts) return error;
    return new RetryLater(
      `${nodeId(batch.model)} will be tried again, after attempt ${failures} of ${attempts}: ${error.summary}.`,
      Math.min(delay * 2 ** (failures - 1), Math.max(delay, maxDelay)),
    );
  }
}
