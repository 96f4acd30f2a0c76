import fc from 'fast-check';
import { CARD, layOut, lineageOf } from '../../src/web/page/graph/layout.ts';

const graphs = (minLength, maxLength) =>
  fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength, maxLength }).map((picks) =>
    picks.map((parents, i) => ({
      name: `m${i}`,
      parents: i === 0 ? ['absent'] : parents.map((pick) => `m${pick % i}`),
    })),
  );

test.each([
  ['routed', graphs(1, 20), false],
  ['in layers', graphs(501, 520), true],
])('%s, no cards overlap and every edge runs from left to right', (_, arbitrary, isDense) => {
  const holds = (nodes) => {
    const layout = layOut(nodes);
    const places = [...layout.places.values()];
    const overlap = (a, b) => Math.abs(a.x - b.x) < CARD.width && Math.abs(a.y - b.y) < CARD.height;
    expect([layout.isDense, places.length]).toEqual([isDense, nodes.length]);
    expect(places.filter((a) => places.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    expect(layout.edges.filter(({ from, to }) => layout.places.get(from).x >= layout.places.get(to).x)).toEqual([]);
  };
  fc.assert(fc.property(arbitrary, holds), { seed: 1, numRuns: 8 });
});

test('a lineage has ancestors and descendants, and no siblings', () => {
  const nodes = Object.entries({ a: [], b: ['a'], c: ['a'], d: ['b', 'c'] }).map(([name, parents]) => ({
    name,
    parents,
  }));
  expect([...lineageOf(nodes, 'b')].sort()).toEqual(['a', 'b', 'd']);
});
