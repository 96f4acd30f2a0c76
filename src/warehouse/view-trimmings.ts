import type { Column, Grant } from '../model/definition.ts';
import type { Model } from '../model/model.ts';
import type { ViewChange } from '../plan/publication.ts';
import { identifier, literalOrNull, sql, verbatim, type Sql } from '../sql/text.ts';
import { DATA_SCHEMA, physical } from './relations.ts';
import type { RelationFacts } from './view-facts.ts';

const grantee = (role: string | null) => (role === null || role === 'public' ? sql`PUBLIC` : identifier(role));

function comment(view: Sql, column: string | null, text: string | undefined): Sql {
  const target = column === null ? sql`VIEW ${view}` : sql`COLUMN ${view}.${identifier(column)}`;
  return sql`COMMENT ON ${target} IS ${literalOrNull(text)}`;
}

/** Gives a new view the owner, privileges and comments of the one that it replaces: no fewer, and no more. */
export function inheritFrom(old: RelationFacts, view: Sql, columns: readonly Column[]): Sql[] {
  const survives = ({ column }: { column: string | null }) =>
    column === null || columns.some(({ name }) => name === column);
  return [
    ...old.defaultGrantees.map((role) => sql`REVOKE ALL ON ${view} FROM ${grantee(role)}`),
    ...old.privileges.filter(survives).map(({ role, privilege, column, isGrantable }) => {
      const scope = column === null ? sql`` : sql` (${identifier(column)})`;
      return sql`GRANT ${verbatim(privilege)}${scope} ON ${view} TO ${grantee(role)}${isGrantable ? sql` WITH GRANT OPTION` : sql``}`;
    }),
    ...old.comments.filter(survives).map(({ column, text }) => comment(view, column, text)),
    sql`ALTER VIEW ${view} OWNER TO ${identifier(old.owner)}`,
  ];
}

/** Sets the model's descriptions, and clears those that it used to have. Other comments are the user's. */
export function commentStatements(view: Sql, before: Model | undefined, after: Model): Sql[] {
  const descriptionsOf = (model: Model | undefined) => {
    const { description, columnDescriptions = [] } = model?.definition.metadata ?? {};
    return new Map<string | null, string>([
      ...(description === undefined ? [] : [[null, description] as const]),
      ...columnDescriptions,
    ]);
  };
  const [old, next] = [descriptionsOf(before), descriptionsOf(after)];
  return [...new Set([...old.keys(), ...next.keys()])]
    .filter((column) => column === null || after.version.columns.some(({ name }) => name === column))
    .map((column) => comment(view, column, next.get(column)));
}

/** Makes the model's grants, and revokes those that it used to make. Other grants are the user's. */
export function grantStatements({
  change,
  kept,
  isProd,
}: {
  change: ViewChange;
  kept: readonly Sql[];
  isProd: boolean;
}): Sql[] {
  const { before, after, schema, table } = change;
  const grantsOn = (layer: 'virtual' | 'physical', model: Model | undefined): readonly Grant[] => {
    const metadata = model?.definition.metadata;
    return metadata && [layer, 'all'].includes(metadata.grantsLayer) ? metadata.grants : [];
  };
  const revoke = (target: Sql, grants: readonly Grant[]) =>
    grants.map(({ privilege, role }) => sql`REVOKE ${verbatim(privilege)} ON ${target} FROM ${grantee(role)}`);
  const grant = (target: Sql, inSchema: string, grants: readonly Grant[]) =>
    grants.flatMap(({ privilege, role }) => [
      sql`GRANT USAGE ON SCHEMA ${identifier(inSchema)} TO ${grantee(role)}`,
      sql`GRANT ${verbatim(privilege)} ON ${target} TO ${grantee(role)}`,
    ]);
  const withdrawn = (layer: 'virtual' | 'physical') =>
    grantsOn(layer, before).filter(
      (old) => !grantsOn(layer, after).some((next) => next.privilege === old.privilege && next.role === old.role),
    );

  const view = identifier(schema, table);
  const virtual = [
    ...[view, ...kept].flatMap((target) => revoke(target, withdrawn('virtual'))),
    ...grant(view, schema, grantsOn('virtual', after)),
  ];
  // A table may be shared with prod, so only prod decides who reads it directly.
  if (!isProd || !after) return virtual;
  const relation = physical(after.version.relation);
  return [
    ...virtual,
    ...revoke(relation, withdrawn('physical')),
    ...grant(relation, DATA_SCHEMA, grantsOn('physical', after)),
  ];
}
