// Objects of the database as the catalog has them, to tell what a transaction's statements have done to them.
import { namesReadIn } from '../model/reliance.ts';
import type { Path } from '../sql/lineage/calls.ts';
import { isUsers } from './functions.ts';
import type { Transaction } from './transaction.ts';

interface Found {
  /** `table raw.events`. A function goes by its bare name, so that a new overload is a change of it. */
  readonly label: string;
  readonly name: string;
  /** Null for what comes with the server or an extension. */
  readonly state: string | null;
  readonly body: string | null;
  readonly relation: string | null;
}

const NAMED = `
  SELECT tableoid, oid, relnamespace AS namespace, relname AS name FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'c')
  UNION ALL SELECT tableoid, oid, pronamespace, proname FROM pg_proc
  UNION ALL SELECT tableoid, oid, oprnamespace, oprname FROM pg_operator
  UNION ALL SELECT tableoid, oid, typnamespace, typname FROM pg_type WHERE typtype IN ('e', 'd')`;

/** Where some code sets the search path, any of its words may be a schema on it. */
const SCHEMAS = `
  SELECT unnest($2::text[])
  UNION SELECT name FROM wanted WHERE schema IS NULL AND EXISTS (SELECT FROM wanted WHERE name = 'search_path')`;

const isReached = (catalog: string, oid: string) => `catalog = '${catalog}'::regclass AND ${oid} = object`;

const NEXT = `
  SELECT refclassid, refobjid FROM pg_depend WHERE classid = catalog AND objid = object
  UNION ALL SELECT tableoid, oid FROM pg_rewrite WHERE ${isReached('pg_class', 'ev_class')}
  UNION ALL SELECT catalog, inhrelid FROM pg_inherits WHERE ${isReached('pg_class', 'inhparent')}
  UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE ${isReached('pg_type', 'oid')}`;

// Raw columns, since the functions that print definitions follow the search path and lock what those name. The counts
// are of this transaction's writes. A materialized view's rows only follow its sources, so anyone may refresh it.
const RELATION = `ROW(relkind, relrowsecurity,
  CASE WHEN relkind <> 'm' THEN ROW(relfilenode, pg_stat_get_xact_tuples_inserted(c.oid), pg_stat_get_xact_tuples_updated(c.oid), pg_stat_get_xact_tuples_deleted(c.oid)) END,
  ARRAY(SELECT ROW(attname, atttypid, atttypmod, attcollation)::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
  ARRAY(SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid ORDER BY rulename),
  ARRAY(SELECT ROW(tgname, tgenabled)::text FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal ORDER BY tgname),
  ARRAY(SELECT polqual::text FROM pg_policy WHERE polrelid = c.oid ORDER BY polname))`;

const ROUTINE = `ROW(pronamespace, proargtypes, proargnames, proargdefaults, proallargtypes, prorettype, proretset, prolang,
  provolatile, proisstrict, prosecdef, proconfig, probin, prosrc, prosqlbody,
  (SELECT ROW(aggtransfn::oid, aggfinalfn::oid, aggcombinefn::oid, agginitval) FROM pg_aggregate WHERE aggfnoid = p.oid))`;

const TYPE = `ROW(typbasetype, typtypmod, typnotnull,
  ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
  ARRAY(SELECT conbin::text FROM pg_constraint WHERE contypid = t.oid ORDER BY conname))`;

const DESCRIBED = `
  SELECT CASE relkind WHEN 'c' THEN 'type' WHEN 'v' THEN 'view' WHEN 'm' THEN 'view' ELSE 'table' END AS kind,
         relnamespace AS namespace, relname AS name, ${RELATION}::text AS state, NULL AS body, c.oid AS relation
  FROM pg_class c WHERE ${isReached('pg_class', 'c.oid')} AND relkind <> 'S'
  UNION ALL
  SELECT 'function', NULL, proname, CASE WHEN is_users THEN ${ROUTINE}::text END, CASE WHEN is_users THEN concat_ws(' ', prosrc, proconfig) END, NULL
  FROM pg_proc p, LATERAL (SELECT ${isUsers('pg_proc', 'p.oid')}) AS origin (is_users) WHERE ${isReached('pg_proc', 'p.oid')}
  UNION ALL
  SELECT 'operator', NULL, oprname, CASE WHEN ${isUsers('pg_operator', 'o.oid')} THEN ROW(oprleft, oprright, oprcode::oid)::text END, NULL, NULL
  FROM pg_operator o WHERE ${isReached('pg_operator', 'o.oid')}
  UNION ALL SELECT 'type', typnamespace, typname, ${TYPE}::text, NULL, NULL FROM pg_type t WHERE ${isReached('pg_type', 't.oid')} AND typtype IN ('e', 'd')
  UNION ALL SELECT 'schema', NULL, nspname, '', NULL, NULL FROM pg_namespace WHERE ${isReached('pg_namespace', 'oid')}
  UNION ALL SELECT 'extension', NULL, extname, extversion, NULL, NULL FROM pg_extension WHERE ${isReached('pg_extension', 'oid')}`;

/** The objects with these names, and all that the catalog says they rest on. Parse trees lose their positions in the text. */
const OBJECTS = `
  WITH RECURSIVE wanted AS (SELECT path ->> -2 AS schema, path ->> -1 AS name FROM jsonb_array_elements($1) AS path),
  reached (catalog, object) AS (
    SELECT named.tableoid, named.oid FROM wanted JOIN (${NAMED}) AS named ON named.name = wanted.name JOIN pg_namespace n ON n.oid = namespace
    WHERE nspname = schema OR schema IS NULL AND nspname IN (${SCHEMAS})
    UNION SELECT next.* FROM reached, LATERAL (${NEXT}) AS next
  )
  SELECT kind || ' ' || concat_ws('.', nspname, name) AS label, name, body, relation::text,
         md5(regexp_replace(state, ':(location|stmt_location|stmt_len|list_start|list_end) -?[0-9]+', '', 'g')) AS state
  FROM reached CROSS JOIN LATERAL (${DESCRIBED}) AS described LEFT JOIN pg_namespace n ON n.oid = namespace`;

const LOCKED_FOR_WRITING = `SELECT relation::text FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
  AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')`;

export interface Footprint {
  readonly labels: ReadonlySet<string>;
  /** Those that this transaction has changed since the last call, or since they were found. */
  changed(): Promise<string[]>;
}

export interface Sought {
  readonly paths: readonly Path[];
  /** Relations that it must not even lock for writing, each with its label. */
  readonly untouchable?: ReadonlyMap<string, string>;
  /** Finds the names in a function's body. */
  readonly namesIn?: (body: string) => Path[];
}

export async function findFootprint(tx: Transaction, sought: Sought): Promise<Footprint> {
  const { untouchable = new Map<string, string>(), namesIn = namesReadIn } = sought;
  const { schemas, oids } = await tx.row<{ schemas: string[]; oids: (string | null)[] }>(
    `SELECT ARRAY(SELECT name::text FROM unnest(current_schemas(true)) AS name WHERE name !~ '^pg_temp') AS schemas,
            ARRAY(SELECT to_regclass(name)::oid::text FROM unnest($1::text[]) AS name) AS oids`,
    [[...untouchable.keys()]],
  );
  const read = (paths: readonly Path[]) => tx.rows<Found>(OBJECTS, [JSON.stringify(paths), schemas]);

  // The catalog does not know what a body that is a string names.
  let [paths, found] = [sought.paths, await read(sought.paths)];
  for (const followed = new Set<string>(); ; found = await read(paths)) {
    const bodies = found.flatMap(({ body }) => (body === null || followed.has(body) ? [] : [body]));
    if (bodies.length === 0) break;
    for (const body of bodies) followed.add(body);
    paths = [...paths, ...bodies.flatMap(namesIn)];
  }
  const names = new Set(['search_path', ...found.map(({ name }) => name)]);
  const matched = paths.filter((path) => names.has(path.at(-1) ?? ''));
  const ours = Array.from(untouchable.values(), (label, i) => ({ label, relation: oids[i] ?? null }));
  const relations = new Map(found.map(({ label, relation }) => [label, relation]));

  async function look(objects: readonly Found[]) {
    const locked = new Set((await tx.rows<Found>(LOCKED_FOR_WRITING)).map(({ relation }) => relation));
    const states = new Map<string, Set<string | null>>();
    for (const { label, state } of objects) states.set(label, (states.get(label) ?? new Set([null])).add(state));
    return { locked, stateOf: (label: string) => [...(states.get(label) ?? [])].sort().join() };
  }

  let last = await look(found);
  return {
    labels: new Set(relations.keys()),
    async changed() {
      const [before, now] = [last, (last = await look(await read(matched)))];
      // A relation that changed without a lock of ours was changed by someone else, such as a loader.
      const altered = [...relations].filter(
        ([label, relation]) =>
          before.stateOf(label) !== now.stateOf(label) && (relation === null || now.locked.has(relation)),
      );
      const touched = ours.filter(({ relation }) => now.locked.has(relation) && !before.locked.has(relation));
      return [...new Set([...altered.map(([label]) => label), ...touched.map(({ label }) => label)])];
    },
  };
}
