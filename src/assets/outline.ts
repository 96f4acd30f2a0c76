// Reads a bundle's syntax: where each option is written, and which of its code can affect a result.
import { basename, extname } from 'node:path';
import { parse, type AnyNode, type CallExpression, type Property } from 'acorn';
import { transform } from 'esbuild';
import type { Place } from '../errors.ts';
import type { Bundle } from '../model/code.ts';
import { hashOf } from '../model/hash.ts';
import { placeInBundle } from '../project/typescript.ts';
import { kindOf, type CodeKind } from './brand.ts';

/** By function, its kind and the options that are code. The others are settings, which a definition has as data. */
const DEFINERS = new Map<string, { readonly kind: CodeKind; readonly code: readonly string[] }>([
  ['defineAsset', { kind: 'asset', code: ['row', 'materialize'] }],
  ['defineCheck', { kind: 'check', code: ['row', 'run'] }],
  ['defineSensor', { kind: 'sensor', code: ['evaluate'] }],
]);

type Edit = readonly [node: AnyNode, replacement: string];

export class Outline {
  readonly #calls: CallExpression[] = [];
  /** Take out the names that esbuild makes from the file's name and the order of its imports. */
  readonly #renames: Edit[] = [];
  readonly #digests = new Map<CodeKind, Promise<string>>();

  constructor(
    private readonly bundle: Bundle,
    private readonly exported: Record<string, unknown>,
  ) {
    const stem = basename(bundle.file, extname(bundle.file)).replace(/\W+/g, '_');
    const generated = new RegExp(`^(?:${stem}(_default|_exports)|import(_tidemark|_zod)\\d*)$`);
    const pending: unknown[] = [parse(bundle.code, { ecmaVersion: 'latest', locations: true })];
    while (pending.length > 0) {
      const node = pending.pop() as AnyNode;
      if (node.type === 'CallExpression') this.#calls.push(node);
      const [, own, imported] = (node.type === 'Identifier' && generated.exec(node.name)) || [];
      if (own ?? imported) this.#renames.push([node, `$${own ?? imported ?? ''}`]);
      for (const [key, child] of Object.entries(node))
        if (key !== 'loc' && typeof child === 'object' && child !== null) pending.push(child);
    }
  }

  /** The line of each option, for the call that begins at this place. */
  linesAt({ file, line }: Place): Record<string, number> {
    const call = this.#calls.find((node) => {
      const place = DEFINERS.has(calleeOf(node)) ? this.placeOf(node) : undefined;
      return place?.file === file && place.line === line;
    });
    return Object.fromEntries(optionsOf(call).map((option) => [keyOf(option), this.placeOf(option).line]));
  }

  /** Of the file's code of one kind, with all that it uses and all that runs when the file loads. */
  digest(kind: CodeKind): Promise<string> {
    const digest = this.#digests.get(kind) ?? this.hash(kind);
    this.#digests.set(kind, digest);
    return digest;
  }

  private async hash(kind: CodeKind): Promise<string> {
    const edits = [...this.#calls.flatMap((call) => this.editsOf(call, kind)), ...this.#renames].sort(
      ([a], [b]) => a.start - b.start,
    );
    const { code } = this.bundle;
    let [text, at] = ['', 0];
    for (const [{ start, end }, replacement] of edits) {
      if (start >= at) [text, at] = [text + code.slice(at, start) + replacement, end];
    }
    // Where it names `module`, esbuild takes every declaration to be in use.
    const script = (text + code.slice(at)).replace(/^module\.exports = /m, 'exported = ');
    const options = { treeShaking: true, minifyWhitespace: true, minifySyntax: true, legalComments: 'none' } as const;
    return hashOf((await transform(script, options)).code);
  }

  private editsOf(call: CallExpression, kind: CodeKind): Edit[] {
    const callee = calleeOf(call);
    const [first, second] = call.arguments;
    if (callee === 'require' && first?.type === 'Literal' && /^(tidemark|zod)$/.test(String(first.value)))
      return [[call, `'${String(first.value)}'`]];
    if (callee === '__export' && second?.type === 'ObjectExpression') {
      const isOtherKind = (name: string) =>
        [this.exported[name]].flat().some((value) => (kindOf(value) ?? kind) !== kind) &&
        ![this.exported[name]].flat().some((value) => kindOf(value) === kind);
      return optionsOf({ arguments: [second] }).flatMap((entry) =>
        isOtherKind(keyOf(entry)) ? [[entry, '...{}']] : [],
      );
    }
    const definer = DEFINERS.get(callee);
    if (!definer) return [];
    if (definer.kind !== kind) return [[call, 'void 0']];
    return optionsOf(call).flatMap((option) =>
      option.computed || definer.code.includes(keyOf(option)) ? [] : [[option, '...{}']],
    );
  }

  private placeOf({ loc }: AnyNode): Place {
    return placeInBundle(this.bundle, loc?.start.line ?? 0, loc?.start.column ?? 0);
  }
}

/** A bundle calls an import as `(0, import_tidemark.defineAsset)(…)`. */
function calleeOf({ callee }: CallExpression): string {
  const called = callee.type === 'SequenceExpression' ? callee.expressions.at(-1) : callee;
  const name = called?.type === 'MemberExpression' ? called.property : called;
  return name?.type === 'Identifier' ? name.name : '';
}

function optionsOf(call: Pick<CallExpression, 'arguments'> | undefined): Property[] {
  const [options] = call?.arguments ?? [];
  return options?.type === 'ObjectExpression' ? options.properties.filter((entry) => entry.type === 'Property') : [];
}

function keyOf({ key }: Property): string {
  return key.type === 'Identifier' ? key.name : key.type === 'Literal' ? String(key.value) : '';
}
