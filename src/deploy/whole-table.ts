// The steps that take a table that carries state back to its beginning.
import { required } from '../errors.ts';
import { storedColumns, type Model } from '../model/model.ts';
import type { Ledger } from '../plan/ledger.ts';
import { sql } from '../sql/text.ts';
import { copyLetters, resolveLetters } from '../state/dead-letters.ts';
import { readColumns } from '../warehouse/catalog.ts';
import { missingIndexes } from '../warehouse/indexes.ts';
import { physical } from '../warehouse/relations.ts';
import { selectAs } from '../warehouse/routing.ts';
import type { Written } from '../warehouse/writers/writer.ts';
import type { Bench } from './pieces.ts';

/** Empties the table and, if the ledger that it is to have says so, copies the one that it continues. */
export async function beginAnew(
  { tx, job }: Bench,
  model: Model,
  { entries }: Pick<Ledger, 'entries'>,
): Promise<Written> {
  const { relation, continues } = model.version;
  const [deleted] = await tx.run(sql`DELETE FROM ${physical(relation)}`, resolveLetters(job.id, model, undefined));
  if (!continues || entries.length === 0) return { inserted: 0, deleted: deleted?.rowCount ?? 0 };

  const source = physical(continues.relation);
  const older = required((await readColumns(tx, [source])).get(source), `table ${source}`);
  const columns = selectAs(storedColumns(model), older, model.definition.schedule.zone);
  const [copied] = await tx.run(
    sql`INSERT INTO ${physical(relation)} SELECT ${columns} FROM ${source}`,
    copyLetters(continues.relation, model),
    ...missingIndexes(model),
  );
  return { inserted: copied?.rowCount ?? 0, deleted: deleted?.rowCount ?? 0 };
}
