import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type Document } from 'yaml';
import { fail, messageOf, type Place } from '../errors.ts';
import type { Fragment } from '../sql/tokens.ts';

export interface YamlFile {
  readonly document: Document;
  /** The document as plain data. */
  readonly read: () => unknown;
  /** The line of the deepest key on the path that the file has. */
  readonly placeOf: (path: readonly PropertyKey[]) => Place;
  readonly placeAt: (offset: number) => Place;
}

const HINT =
  "Indent with spaces, and put quotes around values that hold ': ' or begin with a sign such as @, *, & or !.";

export function parseYaml({ file, text }: Fragment): YamlFile {
  const lineCounter = new LineCounter();
  // Pretty errors would quote the line, which may hold a password.
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' });
  const placeAt = (offset: number) => ({ file, line: Math.max(1, lineCounter.linePos(offset).line) });
  const refuse = (offset: number, reason: string): never => fail(placeAt(offset), `invalid YAML: ${reason}`, HINT);
  // An unknown tag is only a warning to the parser, which then drops the value.
  const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (error?.code === 'MULTIPLE_DOCS')
    fail(placeAt(error.pos[0]), 'a second YAML document begins here', 'Remove the ---.');
  if (error) refuse(error.pos[0], error.message.replace(/: .*/s, ''));
  visit(document, {
    Alias(_, alias, path) {
      const target = alias.resolve(document);
      if (!target || path.includes(target))
        refuse(alias.range?.[0] ?? 0, 'this * refers to no complete anchor above it');
    },
    Scalar(_, { anchor, value, range }) {
      if (anchor && value === null) refuse(range?.[0] ?? 0, 'this & begins an anchor that has no value');
    },
  });
  const read = (): unknown => {
    try {
      return document.toJS();
    } catch (reason) {
      return refuse(0, messageOf(reason));
    }
  };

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
  return { document, read, placeOf, placeAt };
}
