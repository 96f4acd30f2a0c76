import type { Column } from '../model/definition.ts';
import type { PublicName } from '../model/environment.ts';
import { hashOf } from '../model/hash.ts';
import { displayName } from '../sql/names.ts';
import { columnsJson, relationBehind } from './catalog.ts';
import { DATA_SCHEMA } from './relations.ts';
import type { Transaction } from './transaction.ts';

/** Something of the user's that rests on one of our views. */
export interface Dependent {
  /** In PostgreSQL's words: "materialized view report.daily". */
  readonly name: string;
  /** `attached` is a trigger, a rule or a default; `type` uses the view as a row type. */
  readonly uses: 'column' | 'row' | 'type' | 'attached' | 'rows only';
  readonly column: string | null;
}

export interface Privilege {
  /** Null is PUBLIC. */
  readonly role: string | null;
  readonly privilege: string;
  readonly isGrantable: boolean;
  readonly column: string | null;
}

export interface RelationFacts extends PublicName {
  /** The relation of ours that it selects from, if it is such a view. */
  readonly behind: string | null;
  readonly columns: Column[];
  readonly options: string[];
  readonly owner: string;
  readonly comments: { readonly column: string | null; readonly text: string }[];
  readonly privileges: Privilege[];
  /** Who would get privileges on a new view in its place, by ALTER DEFAULT PRIVILEGES. */
  readonly defaultGrantees: (string | null)[];
  readonly dependents: Dependent[];
}

export interface ViewFacts {
  /** What has the public name now. */
  readonly current?: RelationFacts;
  /** Earlier holders of the name, moved into our schema because the user's objects depend on them. */
  readonly kept: readonly RelationFacts[];
}

export function keptPrefix({ schema, table }: PublicName): string {
  return `kept__${hashOf(schema, table).slice(0, 16)}_`;
}

const GRANTEE = 'pg_get_userbyid(nullif(grantee, 0))';

// pg_depend forgets a whole-row reference once a column is also named, so the stored query is searched for one.
const DEPENDENTS = `
  SELECT coalesce(json_agg(json_build_object(
    'name', CASE WHEN rule.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, rule.ev_class, 0)
                 ELSE pg_describe_object(classid, objid, objsubid) END,
    'uses', CASE WHEN deptype = 'a' THEN 'attached'
                 WHEN coalesce(rule.ev_action, routine.prosqlbody)::text LIKE '%:varattno 0 :vartype ' || class.reltype || ' %' THEN 'row'
                 WHEN refclassid = 'pg_type'::regclass THEN 'type'
                 WHEN refobjsubid > 0 THEN 'column' ELSE 'rows only' END,
    'column', (SELECT attname FROM pg_attribute WHERE attrelid = class.oid AND attnum = refobjsubid))), '[]')
  FROM (SELECT * FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = class.oid
        UNION ALL
        SELECT * FROM pg_depend WHERE refclassid = 'pg_type'::regclass
          AND refobjid IN (class.reltype, (SELECT typarray FROM pg_type WHERE oid = class.reltype))) AS link
  LEFT JOIN LATERAL (SELECT * FROM pg_rewrite WHERE classid = 'pg_rewrite'::regclass AND oid = objid LIMIT 1) AS rule ON true
  LEFT JOIN LATERAL (SELECT * FROM pg_proc WHERE classid = 'pg_proc'::regclass AND oid = objid LIMIT 1) AS routine ON true
  WHERE deptype IN ('n', 'a') AND NOT coalesce(rule.rulename = '_RETURN' AND rule.ev_class = class.oid, false)`;

const FACTS = `
  SELECT nspname AS schema, relname AS table, pg_get_userbyid(relowner) AS owner,
    CASE WHEN relkind = 'v' THEN ${relationBehind('class.oid')} END AS behind,
    ${columnsJson('class.oid')} AS columns,
    to_json(coalesce(reloptions, '{}')) AS options,
    (SELECT coalesce(json_agg(json_build_object('text', description,
       'column', (SELECT attname FROM pg_attribute WHERE attrelid = objoid AND attnum = objsubid))), '[]')
     FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = class.oid) AS comments,
    (SELECT coalesce(json_agg(json_build_object('role', ${GRANTEE}, 'privilege', privilege_type, 'isGrantable', is_grantable, 'column', attname)), '[]')
     FROM (SELECT NULL::name AS attname, relacl AS acl
           UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = class.oid) AS granted, aclexplode(acl)
     WHERE grantee <> relowner) AS privileges,
    (SELECT coalesce(json_agg(DISTINCT ${GRANTEE}), '[]') FROM pg_default_acl, aclexplode(defaclacl)
     WHERE defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace) AND grantee <> defaclrole
       AND pg_get_userbyid(defaclrole) = current_user) AS "defaultGrantees",
    (${DEPENDENTS}) AS dependents
  FROM unnest($1::text[], $2::text[]) AS asked (schema, name)
  JOIN pg_namespace ON nspname = asked.schema::name
  JOIN pg_class class ON relnamespace = pg_namespace.oid AND relname = asked.name::name`;

/** One entry for each name, in order. */
export async function inspectViews(tx: Transaction, names: readonly PublicName[]): Promise<ViewFacts[]> {
  if (names.length === 0) return [];
  const kept = await tx.rows<PublicName>(
    `SELECT '${DATA_SCHEMA}' AS schema, relname AS table FROM pg_class
     WHERE relname LIKE 'kept\\_\\_%' AND relnamespace = to_regnamespace('${DATA_SCHEMA}') AND relkind = 'v'`,
  );
  const asked = [...names, ...kept];
  const rows = await tx.rows<RelationFacts>(FACTS, [
    asked.map(({ schema }) => schema),
    asked.map(({ table }) => table),
  ]);
  const byName = new Map(rows.map((row) => [displayName(row.schema, row.table), row]));
  const keptFacts = rows.filter(({ schema }) => schema === DATA_SCHEMA);
  return names.map((name) => {
    const prefix = keptFacts.length > 0 ? keptPrefix(name) : '';
    return {
      current: byName.get(displayName(name.schema, name.table)),
      kept: keptFacts.filter(({ table }) => table.startsWith(prefix)),
    };
  });
}
