import type { Kind } from '../../model/definition.ts';
import { writeQuery } from './query.ts';
import { writeSeed } from './seed.ts';
import { writeView } from './view.ts';
import type { Writer } from './writer.ts';

export const WRITERS: Readonly<Record<Kind['name'], Writer>> = {
  VIEW: writeView,
  SEED: writeSeed,
  FULL: writeQuery,
  INCREMENTAL_BY_TIME_RANGE: writeQuery,
};
