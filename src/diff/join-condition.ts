import { TidemarkError } from '../errors.ts';
import { Phrase } from '../sql/phrase.ts';

/** The columns that an entry of `on` stands for: itself, or those of a condition such as `s.id = t.id AND s.day = t.day`. */
export function keyColumnsOf(entry: string): string[] {
  if (!entry.replace(/"[^"]*"/g, '').includes('=')) return [entry];
  const tokens = Phrase.of({ file: '--on', line: 1, text: entry }).tokens.filter(({ text }) => !/^[()]$/.test(text));
  const words = tokens.map(({ type, text }) => (type === 'quoted' ? text : text.toLowerCase()));
  const columns = [];
  for (let i = 0; i <= words.length; i += 8) {
    const [left, dot, column = '', equals, right, otherDot, other, and = 'and'] = words.slice(i, i + 8);
    if (!/^(s\.=t|t\.=s)\.and$/.test([left, dot, equals, right, otherDot, and].join('')) || column !== other) {
      throw new TidemarkError(
        'A join condition can only equate columns of the same name, as in s.id = t.id AND s.day = t.day. For another, compare views that compute the key.',
      );
    }
    columns.push(column);
  }
  return columns;
}
