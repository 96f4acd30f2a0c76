// Hashes from another algorithm go on standing for what they stood for, so that an upgrade rebuilds nothing.
import { Problems, required } from '../errors.ts';
import { fingerprint, functionsAmong, HASH_ALGORITHM, type Fingerprint } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import type { Version } from '../model/model.ts';
import type { Routines } from '../sql/lineage/routines.ts';
import { extentsRead, withExtents } from './extent.ts';

/**
 * Puts a deployed version's hash in place of each of today's that means the same. The earlier graph has the last word.
 * Table names, readers' hashes and the right to write all rest on hashes, and so all stay as they are.
 */
export function inDeployedTerms(
  name: string,
  hashes: Fingerprint,
  graphs: readonly (Graph | undefined)[],
  routines: Routines,
): Pick<Version, 'fingerprint' | 'algorithm'> {
  const pairs = [...new Set(graphs)].flatMap((graph) => (graph ? rehashed(name, graph, routines) : []));
  const stored = new Map(pairs.toReversed());
  const translate = (hash: string) => stored.get(hash) ?? hash;
  const { own, rows, columns, data } = hashes;
  return {
    fingerprint: { own: translate(own), rows: translate(rows), columns: columns.map(translate), data: translate(data) },
    algorithm: listOf(hashes).every((hash) => translate(hash) === hash) ? HASH_ALGORITHM : undefined,
  };
}

const listOf = ({ own, rows, data, columns }: Fingerprint) => [own, rows, data, ...columns];

/** Each hash of a deployed model as its stored definition gives it today, with the one that is stored. */
function rehashed(name: string, graph: Graph, routines: Routines) {
  const table = graph.node(name);
  if (!table || table.version.algorithm === HASH_ALGORITHM) return [];
  const { definition, version } = table;
  const { surroundings } = version;
  // The old bodies of functions are not stored, and with the new ones a change would not show.
  if (JSON.stringify(surroundings.functions) !== JSON.stringify(functionsAmong(surroundings.calls, routines)))
    return [];
  const parents = graph.parents(table);
  const analysed = new Problems().attempt(() =>
    fingerprint({ definition, shape: version, surroundings, parents }, routines),
  );
  if (!analysed) return [];
  const today = withExtents(analysed.fingerprint, extentsRead(definition, graph.get(name).version.start, parents));
  // A manual category is applied afterwards, to the hashes that were computed.
  const computed = new Map(Object.entries(version.categorization?.aliases ?? {}).map(([from, to]) => [to, from]));
  const stored = listOf(version.fingerprint).map((hash) => computed.get(hash) ?? hash);
  return listOf(today).map((hash, i) => [hash, required(stored[i], 'hash')] as const);
}
