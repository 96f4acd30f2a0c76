import { displayName, splitName } from '../sql/names.ts';

/** One spelling for a table, whether or not its schema and database are written. */
export function tableKey(name: string): string {
  const parts = splitName(name);
  return parts ? displayName(...['public', ...parts].slice(-2)) : name;
}
