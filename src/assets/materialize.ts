import { required } from '../errors.ts';
import type { AssetCode } from '../model/code.ts';
import { isPartitioned } from '../model/model.ts';
import { render } from '../sql/template.ts';
import { NotYet } from '../warehouse/errors.ts';
import { setZone } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Batch } from '../warehouse/writers/writer.ts';
import { timeSpanOf } from './context-parts.ts';
import type { LogLine } from './context.ts';
import type { Services } from './protocol.ts';
import { withReader } from './reader.ts';
import type { Runner } from './runner.ts';
import type { Chunk, Spool } from './spool.ts';

/** What one call of an asset has given so far. */
export interface Yield {
  readonly startedAt: number;
  readonly chunks: Chunk[];
  readonly logs: LogLine[];
  metadata?: Readonly<Record<string, unknown>>;
  hasQueried?: boolean;
}

const LOG_LINES_KEPT = 100;

export function assetOf({ model }: Pick<Batch, 'model'>): AssetCode {
  return required(model.definition.asset, `code of ${model.name}`);
}

export function hasDeps({ model: { definition } }: Batch): boolean {
  return definition.parents.length + definition.sources.length > 0;
}

/** Calls an asset for a batch. The transaction answers its queries, and holds its turn under a concurrency limit. */
export async function materialize(batch: Batch, into: Yield, runner: Runner, spool: Spool, tx?: Transaction) {
  const { model, span, bindings } = batch;
  const { parents, sources, schedule, declaredColumns = [] } = model.definition;
  const asset = assetOf(batch);
  const call = async (reader?: Omit<Services, 'rows'>) => {
    const services: Partial<Services> = {
      rows: async (data, count) => void into.chunks.push(await spool.add(data, count)),
      ...(reader && {
        fetch: reader.fetch,
        open: (text, values) => {
          into.hasQueried = true;
          return reader.open(text, values);
        },
      }),
    };
    const onLog = (line: LogLine) => {
      if (into.logs.push(line) > LOG_LINES_KEPT) into.logs.shift();
    };
    const interval = timeSpanOf(isPartitioned(model) ? span : bindings.times, schedule.zone);
    const input = { interval, zone: schedule.zone, columns: declaredColumns };
    into.metadata = (await runner.run('asset', asset, input, { services, onLog })).metadata;
  };
  if (!tx) return call();

  const readable = {
    models: parents,
    sources: sources.map(({ name }) => name),
    render: (query: Parameters<typeof render>[0]) => render(query, bindings),
  };
  return withReader(tx, asset, readable, async (reader) => {
    await tx.run(setZone(schedule.zone));
    if (asset.concurrency) await takeTurn(tx, asset.concurrency);
    await call(reader);
  });
}

/** A lock in the warehouse, so that the limit holds across workers, and a dead worker's turn ends with its connection. */
async function takeTurn(tx: Transaction, { pool, limit }: NonNullable<AssetCode['concurrency']>): Promise<void> {
  const turns = await tx.rows(
    `SELECT FROM generate_series(1, $2::int) AS turn
     WHERE pg_try_advisory_xact_lock(hashtextextended('tidemark pool ' || $1, turn)) LIMIT 1`,
    [pool, limit],
  );
  if (turns.length === 0) throw new NotYet(`Waiting for a turn in ${pool}, whose concurrency is ${limit}.`);
}
