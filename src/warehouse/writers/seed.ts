import { required } from '../../errors.ts';
import { countLines, sql } from '../../sql/text.ts';
import { readSeedChunks } from '../../state/seeds.ts';
import { physical } from '../relations.ts';
import type { Writer } from './writer.ts';

/** Streams the rows that were stored with the plan, so no worker needs the CSV file. */
export const writeSeed: Writer = async (tx, { model: { name, version } }) => {
  const table = physical(version.relation);
  const [deleted] = await tx.run(sql`DELETE FROM ${table}`);
  let inserted = 0;
  for await (const data of readSeedChunks(tx, required(version.seedRows, `rows of ${name}`))) {
    await tx.copy(sql`COPY ${table} FROM STDIN`, data);
    inserted += countLines(data);
  }
  return { inserted, deleted: deleted?.rowCount ?? 0 };
};
