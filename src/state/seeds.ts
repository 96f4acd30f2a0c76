import type { Transaction } from '../warehouse/transaction.ts';
import { CONTENT_LOCK, shareTopic } from './schema.ts';

/** A yes holds until the transaction ends. */
export async function hasSeed(tx: Transaction, id: string): Promise<boolean> {
  await shareTopic(tx, CONTENT_LOCK);
  return (await tx.rows('SELECT FROM tidemark.seeds WHERE id = $1 LIMIT 1', [id])).length > 0;
}

export async function saveSeedChunk(tx: Transaction, id: string, position: number, data: string): Promise<void> {
  await tx.rows('INSERT INTO tidemark.seeds VALUES ($1, $2, $3)', [id, position, data]);
}

export async function* readSeedChunks(tx: Transaction, id: string): AsyncGenerator<string> {
  for (let position = 0; ; position++) {
    const [chunk] = await tx.rows<{ data: string }>('SELECT data FROM tidemark.seeds WHERE id = $1 AND position = $2', [
      id,
      position,
    ]);
    if (!chunk) return;
    yield chunk.data;
  }
}
