import type { Column } from '../model/definition.ts';
import { displayName } from '../sql/names.ts';
import { DATA_SCHEMA } from './relations.ts';
import type { Transaction } from './transaction.ts';

/** A subquery that gives the columns of the relation with this oid, as JSON. */
export const columnsJson = (oid: string) => `(
  SELECT coalesce(json_strip_nulls(json_agg(json_build_object(
           'name', attname,
           'type', format_type(atttypid, atttypmod),
           'collation', nullif(attcollation, (SELECT typcollation FROM pg_type WHERE oid = atttypid))::regcollation::text
         ) ORDER BY attnum)), '[]')
  FROM pg_attribute WHERE attrelid = ${oid} AND attnum > 0 AND NOT attisdropped)`;

/** A subquery that gives the relation of ours that a view selects from, if there is one. */
export const relationBehind = (oid: string) => `(
  SELECT min(behind.relname::text)
  FROM pg_rewrite rule
  JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = rule.oid AND refclassid = 'pg_class'::regclass
  JOIN pg_class behind ON behind.oid = refobjid AND behind.oid <> rule.ev_class
  WHERE rule.ev_class = ${oid} AND behind.relnamespace = to_regnamespace('${DATA_SCHEMA}') AND behind.relname !~ '^kept__')`;

/** By the name asked for. Names that resolve to nothing are left out. */
export async function readColumns(tx: Transaction, names: readonly string[]): Promise<Map<string, Column[]>> {
  const rows = await tx.rows<{ name: string; columns: Column[] }>(
    `SELECT name, ${columnsJson('relation')} AS columns FROM unnest($1::text[]) AS name, to_regclass(name) AS relation WHERE relation IS NOT NULL`,
    [names],
  );
  return new Map(rows.map(({ name, columns }) => [name, columns]));
}

export interface Source {
  readonly columns: Column[];
  readonly isReadable: boolean;
  /** It is a view that tidemark published. */
  readonly isOurs: boolean;
}

export async function readSources(tx: Transaction, names: readonly string[]): Promise<Map<string, Source>> {
  if (names.length === 0) return new Map();
  const rows = await tx.rows<Source & { name: string }>(
    `SELECT name, ${columnsJson('relation')} AS columns,
            has_any_column_privilege(relation, 'SELECT') AS "isReadable",
            ${relationBehind('relation')} IS NOT NULL AS "isOurs"
     FROM unnest($1::text[]) AS name, to_regclass(name) AS relation WHERE relation IS NOT NULL`,
    [names],
  );
  return new Map(rows.map((row) => [row.name, row]));
}

async function relationsIn(tx: Transaction, schemas: Iterable<string>) {
  return tx.rows<{ schema: string; table: string }>(
    `SELECT nspname AS schema, relname AS table FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
     WHERE nspname = ANY($1::text[]) AND (nspname <> '${DATA_SCHEMA}' OR relkind IN ('r', 'v'))`,
    [[...new Set(schemas)]],
  );
}

/** The tables and views of ours that exist. */
export async function readOwnRelations(tx: Transaction): Promise<Set<string>> {
  return new Set((await relationsIn(tx, [DATA_SCHEMA])).map(({ table }) => table));
}

/** The full name of everything in these schemas. */
export async function readNamesIn(tx: Transaction, schemas: Iterable<string>): Promise<Set<string>> {
  return new Set((await relationsIn(tx, schemas)).map(({ schema, table }) => displayName(schema, table)));
}

export async function findMissingRoles(tx: Transaction, roles: readonly string[]): Promise<Set<string>> {
  if (roles.length === 0) return new Set();
  const rows = await tx.rows<{ role: string }>(
    `SELECT role FROM unnest($1::text[]) AS role WHERE role <> 'public' AND NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role)`,
    [roles],
  );
  return new Set(rows.map(({ role }) => role));
}

/** The database's clock, which is the one that all workers share. */
export const NOW_MILLIS = 'floor(extract(epoch FROM now()) * 1000)::float8';
