import type { Routine } from '../sql/lineage/routines.ts';
import type { Transaction } from './transaction.ts';

/** Objects that come with the server have lower oids. */
const FIRST_USER_OID = 16384;

export const isUsers = (catalog: string, oid: string) => `(${oid} >= ${FIRST_USER_OID} AND NOT EXISTS (
  SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = ${oid} AND deptype = 'e'))`;

// Oids stay out of a definition, so that dropping a function and making it again changes nothing.
const DEFINITION = `concat_ws(E'\\n',
  pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), (SELECT lanname FROM pg_language WHERE oid = prolang),
  provolatile, proisstrict, prosecdef, proconfig, probin, prosrc, pg_get_function_sqlbody(p.oid),
  (SELECT concat_ws(' ', aggkind, aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn,
                    aggtranstype::regtype, quote_nullable(agginitval), quote_nullable(aggminitval))
   FROM pg_aggregate WHERE aggfnoid = p.oid))`;

const ROLE = `CASE WHEN prokind IN ('a', 'w') THEN 'aggregate' WHEN proretset THEN 'set' ELSE 'plain' END`;

/** Every function, and the operators that users defined. */
export async function readRoutines(tx: Transaction): Promise<Routine[]> {
  return tx.rows<Routine>(
    `SELECT nspname AS schema, proname AS name, ${ROLE} AS role, provolatile = 'v' AS "isVolatile",
            typtype IN ('b', 'e', 'r', 'm') AND coalesce(proargmodes, '{}') <@ '{i,v}' AS "isScalar",
            CASE WHEN ${isUsers('pg_proc', 'p.oid')} AND nspname <> 'information_schema' THEN ${DEFINITION} END AS definition
     FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_type t ON t.oid = prorettype
     WHERE nspname !~ '^pg_temp_'
     UNION
     SELECT nspname, oprname, ${ROLE}, provolatile = 'v', false, oprcode::regprocedure::text
     FROM pg_operator o JOIN pg_namespace n ON n.oid = oprnamespace JOIN pg_proc p ON p.oid = oprcode
     WHERE ${isUsers('pg_operator', 'o.oid')} AND nspname !~ '^pg_temp_'`,
  );
}
