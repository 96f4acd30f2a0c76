import { readdirSync, readFileSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import { fail } from '../errors.ts';
import { placeOfIndex, type Fragment } from '../sql/tokens.ts';

/** A file's bytes as text, the same whatever its line ends. */
export function decodeFile(file: string, bytes: Uint8Array, encoding: string, hint: string): string {
  const decode = (fatal: boolean) => {
    const decoder = new TextDecoder(encoding, { fatal });
    // Unless it streams, Node reads windows-1252 as Latin-1, which has no euro sign.
    return (decoder.decode(bytes, { stream: encoding !== 'utf-8' }) + decoder.decode()).replace(/\r\n?/g, '\n');
  };
  try {
    return decode(true);
  } catch {
    const text = decode(false);
    const place = placeOfIndex({ file, line: 1, text }, text.indexOf('\ufffd'));
    return fail(place, `this file is not ${encoding.toUpperCase()} text`, hint);
  }
}

export function readProjectFile(root: string, file: string): Fragment {
  const text = decodeFile(file, readFileSync(resolve(root, file)), 'utf-8', 'Save it with the encoding UTF-8.');
  return { file, line: 1, text };
}

export function isFile(root: string, file: string): boolean {
  return statSync(resolve(root, file), { throwIfNoEntry: false })?.isFile() ?? false;
}

/** The files under a folder, sorted, without hidden ones such as editors' lock files. */
export function listFiles(root: string, folder: string): string[] {
  if (!statSync(resolve(root, folder), { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(resolve(root, folder), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== '__pycache__')
    .flatMap((entry) => {
      const path = posix.join(folder, entry.name);
      return entry.isFile() || (entry.isSymbolicLink() && isFile(root, path)) ? [path] : listFiles(root, path);
    })
    .sort();
}

/** The same, less those that the config ignores. */
export function projectFiles(
  { root, ignore_patterns: patterns }: { readonly root: string; readonly ignore_patterns: readonly string[] },
  folder: string,
): string[] {
  const isIgnored = picomatch(patterns.flatMap((pattern) => [`**/${pattern}`, `**/${pattern}/**`]));
  return listFiles(root, folder).filter((file) => !isIgnored(file));
}

export function isSql(file: string): boolean {
  return /\.sql$/i.test(file);
}
