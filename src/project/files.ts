import { readdirSync, readFileSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import { fail } from '../errors.ts';
import type { Fragment } from '../sql/tokens.ts';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** A project file as text, the same whatever its line ends. */
export function readProjectFile(root: string, file: string): Fragment {
  const bytes = readFileSync(resolve(root, file));
  try {
    return { file, line: 1, text: UTF8.decode(bytes).replace(/\r\n?/g, '\n') };
  } catch {
    return fail({ file, line: 1 }, 'this file is not UTF-8 text', 'Save it with the encoding UTF-8.');
  }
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
