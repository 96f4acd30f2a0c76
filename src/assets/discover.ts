// Finds the assets, checks and sensors among a project's TypeScript files.
import { z } from 'zod';
import type { Place, Problems } from '../errors.ts';
import type { Code } from '../model/code.ts';
import { readProjectFile } from '../project/files.ts';
import { bundleFile, filesInBundle, loadBundle, placeOfError } from '../project/typescript.ts';
import { reading, validate } from '../project/validate.ts';
import { canonicalName } from '../sql/names.ts';
import { parseDuration } from '../time/instant.ts';
import { DAY } from '../time/zone.ts';
import { exportsOfKind, type CodeKind } from './brand.ts';
import * as library from './library.ts';
import { Outline } from './outline.ts';

export interface Found extends Omit<Code, 'name' | 'timeout'> {
  readonly kind: CodeKind;
  readonly options: { readonly name?: unknown };
  /** By option. */
  readonly lines: Readonly<Record<string, number>>;
}

export async function discover(root: string, files: readonly string[], problems: Problems): Promise<Found[]> {
  const found = await Promise.all(files.map((file) => problems.attemptAsync(findIn(root, file, problems))));
  const all = found.flatMap((items) => items ?? []);
  const keyOf = ({ kind, options, file, line }: Found) => JSON.stringify([kind, String(options.name), file, line]);
  const isAtHome = ({ file, bundle }: Found) => file === bundle.file;
  const homes = new Set(all.filter(isAtHome).map(keyOf));
  // An index file exports the same one again.
  return all.filter((item) => isAtHome(item) || !homes.has(keyOf(item)));
}

async function findIn(root: string, file: string, problems: Problems): Promise<Found[]> {
  const bundle = await bundleFile(root, file);
  const made = new Map<object, Place>();
  const noting =
    <T extends object>(define: (options: T) => T) =>
    (options: T) => {
      const defined = define(options);
      made.set(defined, placeOfError(bundle, new Error()));
      return defined;
    };
  const exported = loadBundle(bundle, root, {
    ...library,
    defineAsset: noting(library.defineAsset),
    defineCheck: noting(library.defineCheck),
    defineSensor: noting(library.defineSensor),
    defineResources() {
      throw new Error(
        `${file} would store these resources with its plan. Define them in resources.ts, and import only types from there.`,
      );
    },
  });
  if (made.size === 0) return [];

  const outline = new Outline(bundle, exported);
  const texts = filesInBundle(bundle).map((path) => ({ file: path, text: readProjectFile(root, path).text }));
  const found: Found[] = [];
  for (const kind of ['asset', 'check', 'sensor'] as const) {
    for (const options of exportsOfKind<object>(exported, kind)) {
      const place = made.get(options) ?? { file, line: 1 };
      found.push({
        ...place,
        kind,
        options,
        bundle,
        texts,
        digest: await outline.digest(kind),
        lines: outline.linesAt(place),
      });
    }
  }
  for (const [options, place] of made) {
    if (place.file === file && !found.some((item) => item.options === options))
      problems.add(place, 'this is defined but not exported', 'Export it, alone or in a list.');
  }
  return found;
}

export function placeOfOption({ file, line, lines }: Found, option: string): Place {
  return { file, line: lines[option] ?? line };
}

export function readOptions<Schema extends z.ZodType>(schema: Schema, found: Found, problems: Problems) {
  const placeOf = ([option]: readonly PropertyKey[]) => placeOfOption(found, String(option));
  return validate(schema, { ...found.options }, { problems, placeOf, subject: `this ${found.kind}` });
}

export function codeOf(
  { file, line, bundle, texts, digest }: Found,
  { name, timeout }: Pick<Code, 'name' | 'timeout'>,
): Code {
  return { name, file, line, bundle, texts, digest, timeout };
}

/** The fields that their options share. */
export const fields = {
  word: z.string().regex(/^[A-Za-z_]\w{0,62}$/, 'expected up to 63 letters, digits and _'),
  relation: z.string().transform(reading(canonicalName, 'the name of a model or a table, such as shop.orders')),
  code: z.custom((value) => typeof value === 'function', 'expected a function'),
  duration: z
    .string("expected a duration such as '30 seconds'")
    .transform(reading(parseDuration, "a duration such as '30 seconds'"))
    .pipe(
      z
        .number()
        .positive('expected more than no time')
        .max(6 * DAY, 'expected at most 6 days'),
    )
    .transform(Math.ceil),
};
