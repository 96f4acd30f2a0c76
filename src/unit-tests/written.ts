import { isAlias, isMap, isScalar, isSeq, type Node, type YAMLMap } from 'yaml';
import { fail, type Place } from '../errors.ts';
import { parseYaml } from '../project/yaml-file.ts';
import { placeOfIndex, type Fragment } from '../sql/tokens.ts';
import { suggest } from '../words.ts';

export interface Scalar extends Place {
  /** `plain` stood without quotes. `field` is from CSV or PostgreSQL, where JSON too is text. */
  readonly form: 'plain' | 'quoted' | 'field';
  readonly text: string;
}

export interface Entry extends Place {
  readonly value: Written;
}

/** A value as it was typed. YAML would make 7 of 007 and 1.1 of 1.10, where only the column's type can tell. */
export type Written =
  | Scalar
  | (Place & { readonly form: 'null' })
  | (Place & { readonly form: 'list'; readonly items: readonly Written[] })
  | (Place & { readonly form: 'map'; readonly entries: ReadonlyMap<string, Entry> });

/** With aliases written out. A few lines of them can stand for billions. */
const MAX_VALUES = 5_000_000;
const JINJA = /^[^#\n]*\{\{-?\s*(env_)?var\(|^[ \t]*\{%/m;

export function readYaml(source: Fragment): Written {
  const jinja = source.text.search(JINJA);
  if (jinja >= 0) fail(placeOfIndex(source, jinja), 'Jinja is not supported', 'Write the value out, or use an anchor.');
  const { document, placeAt } = parseYaml(source);
  const anchors = new Map<string, { value: Written; size: number }>();
  let count = 0;

  function convert(node: unknown, outer: Place): Written {
    const { range, anchor } = (node ?? {}) as Partial<Node>;
    const place = range ? placeAt(range[0]) : outer;
    const before = count;
    const target = isAlias(node) ? anchors.get(node.source) : undefined;
    count += target?.size ?? 1;
    if (count > MAX_VALUES) fail(place, `this file holds more than ${MAX_VALUES} values`, 'Split it.');
    const value = target?.value ?? valueOf(node, place);
    if (anchor) anchors.set(anchor, { value, size: count - before });
    return value;
  }

  function valueOf(node: unknown, place: Place): Written {
    if (isSeq(node)) return { ...place, form: 'list', items: node.items.map((item) => convert(item, place)) };
    if (isMap(node)) return { ...place, form: 'map', entries: entriesOf(node, place) };
    if (!isScalar(node) || node.value === null) return { ...place, form: 'null' };
    const isPlain = node.type === 'PLAIN' && node.tag !== 'tag:yaml.org,2002:str';
    // The text of a block begins below its | or >.
    const line = place.line + (node.type?.startsWith('BLOCK') ? 1 : 0);
    return { file: place.file, line, form: isPlain ? 'plain' : 'quoted', text: node.source ?? '' };
  }

  function entriesOf({ items }: YAMLMap, place: Place): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    for (const pair of items) {
      const key = convert(pair.key, place);
      const value = convert(pair.value, key);
      const name = textOf(key, 'a key');
      if (name === '<<' && key.form === 'plain') {
        for (const merged of value.form === 'list' ? value.items : [value])
          for (const [other, entry] of mapOf(merged, '<<')) if (!entries.has(other)) entries.set(other, entry);
      } else entries.set(name, { file: key.file, line: key.line, value });
    }
    return entries;
  }

  return convert(document.contents, source);
}

export function textOf(value: Written, what: string): string {
  return 'text' in value ? value.text : fail(value, `${what} must be text`);
}

export function isTrue(value: Written, what: string): boolean {
  const text = textOf(value, what);
  if (!/^(true|yes|on|false|no|off)$/i.test(text)) fail(value, `${what} must be true or false`);
  return /^(true|yes|on)$/i.test(text);
}

export function mapOf(value: Written | undefined, what: string): ReadonlyMap<string, Entry> {
  if (!value || value.form === 'null') return new Map();
  return value.form === 'map' ? value.entries : fail(value, `${what} must be a map`, 'Write it as key: value.');
}

/** The keys of a map that may have only these. One without a value counts as absent. */
export function fieldsOf<Key extends string>(value: Written | undefined, what: string, keys: readonly Key[]) {
  const fields: Partial<Record<Key, Written>> = {};
  for (const [name, entry] of mapOf(value, what)) {
    const key = keys.find((known) => known === name);
    if (!key) fail(entry, `${what} has no key ${name}`, suggest(name, keys) ?? `Its keys are ${keys.join(', ')}.`);
    if (entry.value.form !== 'null') fields[key] = entry.value;
  }
  return fields;
}
