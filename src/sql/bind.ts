import type { Node, RangeVar } from 'libpg-query';
import { displayName, IDENTIFIER_PATTERN } from './names.ts';
import { locationsIn, parseStatement } from './parse.ts';
import { findTableReferences, type TableReference } from './references.ts';
import type { Hole, Template } from './template.ts';

export interface NamedReference extends TableReference {
  readonly name: string;
  readonly isModel: boolean;
  /** Where it stands in the template's text. */
  readonly index: number;
}

export interface BoundStatement {
  readonly template: Template;
  readonly tree: Node;
  readonly references: readonly NamedReference[];
}

const GAP = String.raw`(?:\s|--[^\n]*\n|/\*[^]*?\*/)*`;
const NAME_OF_LENGTH = [0, 1, 2].map(
  (dots) => new RegExp(`${IDENTIFIER_PATTERN}(?:${GAP}\\.${GAP}${IDENTIFIER_PATTERN}){${dots}}`, 'y'),
);

/** The tree gives only the start of a name. */
function endOfName(text: string, start: number, parts: number): number {
  const pattern = NAME_OF_LENGTH[parts - 1];
  if (pattern) pattern.lastIndex = start;
  return start + (pattern?.exec(text)?.[0].length ?? 0);
}

/** The model or source that a table reference names. A bare name reaches a model in schema `public`. */
export function referenceName({ schemaname, relname = '' }: RangeVar, isModel: (name: string) => boolean): string {
  const qualified = displayName(schemaname ?? 'public', relname);
  return schemaname !== undefined || isModel(qualified) ? qualified : displayName(relname);
}

/** Parses a statement whose macros are expanded, and makes a hole of every mention of a model. */
export function bindModels(expanded: Template, isModel: (name: string) => boolean): BoundStatement {
  const { text } = expanded;
  const tree = parseStatement(expanded);
  const indexOf = locationsIn(text);
  const holes = new Map<number, Hole>(expanded.holes.map((hole) => [hole.start, hole]));

  const references = findTableReferences(tree).map((reference, position): NamedReference => {
    const { node, needsAlias, isShadowed, isSampled, qualifiers } = reference;
    const [name, start] = [referenceName(node, isModel), indexOf(node.location)];
    if (!isModel(name)) return { ...reference, name, isModel: false, index: start };

    const alias = isShadowed ? `tidemark_${position}` : (node.relname ?? '');
    holes.set(start, {
      ...holes.get(start),
      type: 'model',
      model: name,
      start,
      end: endOfName(text, start, node.catalogname ? 3 : node.schemaname ? 2 : 1),
      ...(needsAlias && { alias }),
      ...(isSampled && { isSampled }),
    });
    for (const { fields = [], location } of qualifiers) {
      if (fields.length === 2 && !isShadowed) continue;
      const at = indexOf(location);
      holes.set(at, { type: 'qualifier', alias, start: at, end: endOfName(text, at, fields.length - 1) });
    }
    return { ...reference, name, isModel: true, index: start };
  });

  return {
    template: { ...expanded, holes: [...holes.values()].sort((a, b) => a.start - b.start) },
    tree,
    references,
  };
}
