import { spawnSync } from 'node:child_process';
import { posix } from 'node:path';
import { TidemarkError } from '../errors.ts';

/**
 * The files that were committed since the merge base with `ref`, or are staged, edited or untracked. Paths are relative
 * to the project, and lead out of it where a file does, since a seed may lie elsewhere in the repository.
 */
export function changedFiles(root: string, ref: string): Set<string> {
  const folder = git(root, ['rev-parse', '--show-prefix'], `git finds no repository at ${root}.`).replace(/\n$/, '');
  const noSuchRef = `git has no branch, tag or commit ${ref}. Correct the name, or fetch it.`;
  if (ref.startsWith('-') || ref.includes('\0')) throw new TidemarkError(noSuchRef);
  // From here on git sees only hashes, never the user's text.
  const commit = git(root, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`], noSuchRef);
  const base = git(
    root,
    ['merge-base', commit.trim(), 'HEAD'],
    `${ref} and HEAD share no commit. In a shallow clone, run \`git fetch --unshallow\`.`,
  ).trim();

  const diff = ['diff', '--name-only', '--no-renames', '--no-relative', '-z'];
  const listings = [
    [...diff, base, 'HEAD', '--'],
    [...diff, '--cached', '--'],
    [...diff, '--'],
    ['ls-files', '--others', '--exclude-standard', '--full-name', '-z', '--', ':/'],
  ];
  const paths = listings.flatMap((args) => git(root, args, 'git could not list the changed files.').split('\0'));
  return new Set(paths.filter((path) => path !== '').map((path) => posix.relative(`/${folder}`, `/${path}`)));
}

function git(root: string, args: readonly string[], failure: string): string {
  const { error, status, stdout, stderr } = spawnSync('git', args, {
    cwd: root,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (error) throw new TidemarkError(`git could not be run (${error.message}). Install it, or put it on the PATH.`);
  if (status === 0) return stdout;
  const [reason] = stderr.trim().split('\n');
  throw new TidemarkError(reason ? `${failure} It said: ${reason}` : failure);
}
