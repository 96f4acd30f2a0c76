import { sql } from '../../sql/text.ts';
import { columnList } from '../relations.ts';
import { STAGE, type Merger } from './staged.ts';

export const append: Merger = {
  statements: ({ table, columns }) => [sql`INSERT INTO ${table} (${columnList(columns)}) TABLE ${STAGE}`],
};
