import { displayName } from '../sql/names.ts';
import { DATA_SCHEMA } from './relations.ts';
import type { Transaction } from './transaction.ts';

/** Something that stops a DROP without CASCADE. */
export interface Obstacle {
  /** In PostgreSQL's words: "materialized view report.daily". */
  readonly description: string;
  /** Its full name, if it is a relation. */
  readonly relation: string | null;
}

interface ObstacleRow {
  readonly owner: string;
  readonly description: string;
  readonly schema: string | null;
  readonly table: string | null;
}

/** Takes `link`, rows of pg_depend, each with the `owner` that it refers to. A view depends through its rule. */
const describe = (links: string) => `
  SELECT DISTINCT owner, nspname AS schema, relname AS table,
         CASE WHEN rule.oid IS NULL THEN pg_describe_object(classid, objid, objsubid)
              ELSE pg_describe_object('pg_class'::regclass, rule.ev_class, 0) END AS description
  FROM (${links}) AS link
  LEFT JOIN pg_rewrite rule ON classid = 'pg_rewrite'::regclass AND rule.oid = objid AND rulename = '_RETURN'
  LEFT JOIN pg_class ON pg_class.oid = coalesce(rule.ev_class, CASE WHEN classid = 'pg_class'::regclass THEN objid END)
  LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace
  ORDER BY description`;

// A relation's own constraints, policies and rule refer to it too, but go with it.
const ON_RELATIONS = describe(`
  SELECT owner, link.* FROM unnest($1::text[]) AS owner
  JOIN pg_class class ON class.oid = to_regclass('${DATA_SCHEMA}.' || quote_ident(owner))
  JOIN pg_type type ON type.oid = class.reltype,
  LATERAL (SELECT * FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = class.oid
           UNION ALL
           SELECT * FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (type.oid, type.typarray)) AS link
  WHERE deptype = 'n' AND NOT EXISTS (
    SELECT FROM pg_depend part WHERE (part.classid, part.objid) = (link.classid, link.objid)
      AND part.refclassid = 'pg_class'::regclass AND part.refobjid = class.oid AND part.deptype IN ('a', 'i'))`);

const IN_SCHEMAS = describe(`
  SELECT nspname::text AS owner, pg_depend.* FROM pg_namespace
  JOIN pg_depend ON refclassid = 'pg_namespace'::regclass AND refobjid = pg_namespace.oid
  WHERE nspname = ANY($1::text[]) AND deptype = 'n'`);

async function readObstacles(
  tx: Transaction,
  query: string,
  owners: readonly string[],
): Promise<Map<string, Obstacle[]>> {
  const found = new Map(owners.map((owner) => [owner, [] as Obstacle[]]));
  for (const { owner, description, schema, table } of await tx.rows<ObstacleRow>(query, [owners]))
    found.get(owner)?.push({ description, relation: schema && table && displayName(schema, table) });
  return found;
}

/** What rests on each of these relations of ours. */
export function readDependents(tx: Transaction, relations: readonly string[]): Promise<Map<string, Obstacle[]>> {
  return readObstacles(tx, ON_RELATIONS, relations);
}

export function readSchemaContents(tx: Transaction, schemas: readonly string[]): Promise<Map<string, Obstacle[]>> {
  return readObstacles(tx, IN_SCHEMAS, schemas);
}
