import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Document } from 'yaml';
import { ProjectError, type Place } from '../errors.ts';
import type { Fragment } from '../sql/tokens.ts';

export interface YamlFile {
  readonly document: Document;
  /** The line of the deepest key on the path that the file has. */
  readonly placeOf: (path: readonly PropertyKey[]) => Place;
  readonly placeAt: (offset: number) => Place;
}

export function parseYaml({ file, text }: Fragment): YamlFile {
  const lineCounter = new LineCounter();
  // Pretty errors would quote the line, which may hold a password.
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const placeAt = (offset: number) => ({ file, line: Math.max(1, lineCounter.linePos(offset).line) });
  const [error] = document.errors;
  if (error) {
    const hint = "Indent with spaces, and put quotes around values that hold ': ' or begin with @, * or %.";
    throw new ProjectError([{ ...placeAt(error.pos[0]), message: `invalid YAML: ${error.message}`, hint }]);
  }

  const placeOf = (path: readonly PropertyKey[]) => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const anchor = pair?.key ?? node;
      if (isNode(anchor)) offset = anchor.range?.[0] ?? offset;
    }
    return placeAt(offset);
  };
  return { document, placeOf, placeAt };
}
