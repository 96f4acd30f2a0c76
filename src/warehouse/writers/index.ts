import type { Kind, StatefulKind } from '../../model/kind.ts';
import { append } from './append.ts';
import { replacePartitions } from './partition.ts';
import { writeQuery } from './query.ts';
import { keepVersions } from './scd.ts';
import { writeSeed } from './seed.ts';
import { stagedWriter, type Merger } from './staged.ts';
import { mergeByKey } from './unique-key.ts';
import { writeView } from './view.ts';
import type { Writer } from './writer.ts';

export const MERGERS: Readonly<Record<StatefulKind['name'], Merger>> = {
  INCREMENTAL_BY_UNIQUE_KEY: mergeByKey,
  INCREMENTAL_BY_PARTITION: replacePartitions,
  INCREMENTAL_UNMANAGED: append,
  SCD_TYPE_2_BY_TIME: keepVersions,
  SCD_TYPE_2_BY_COLUMN: keepVersions,
};

export function writerOf(kind: Kind): Writer {
  switch (kind.name) {
    case 'VIEW':
      return writeView;
    case 'SEED':
      return writeSeed;
    case 'FULL':
    case 'INCREMENTAL_BY_TIME_RANGE':
      return writeQuery;
    default:
      return stagedWriter(MERGERS[kind.name]);
  }
}
