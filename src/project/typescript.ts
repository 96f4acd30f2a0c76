import { createRequire, SourceMap, type SourceMapPayload, type SourceMapping } from 'node:module';
import { resolve } from 'node:path';
import { compileFunction, createContext, Script } from 'node:vm';
import type { BuildFailure, Plugin } from 'esbuild';
import * as zod from 'zod';
import { fail, messageOf, ProjectError, type Place } from '../errors.ts';
import type { Bundle } from '../model/code.ts';

export type { Bundle };

/** The project's own files get our zod, so that a stored bundle needs no node_modules. A package keeps its own. */
const OUR_ZOD: Plugin = {
  name: 'zod',
  setup(build) {
    build.onResolve({ filter: /^zod(\/v4)?$/ }, ({ importer }) =>
      /[\\/]node_modules[\\/]/.test(importer) ? undefined : { path: 'zod', external: true },
    );
  },
};

export function isTypeScript(file: string): boolean {
  return /\.m?ts$/.test(file) && !/\.(d|test|spec)\.m?ts$/.test(file);
}

/** A bundle that is never stored can leave its packages in the project's node_modules. */
export async function bundleFile(
  root: string,
  file: string,
  packages: 'bundle' | 'external' = 'bundle',
): Promise<Bundle> {
  const { build } = await import('esbuild');
  try {
    const { outputFiles } = await build({
      absWorkingDir: root,
      entryPoints: [`./${file}`],
      outfile: 'bundle.js',
      write: false,
      bundle: true,
      external: ['tidemark'],
      packages,
      plugins: [OUR_ZOD],
      format: 'cjs',
      platform: 'node',
      target: 'node20',
      sourcemap: 'external',
      sourcesContent: false,
      logLevel: 'silent',
    });
    const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? '';
    return { file, code: textOf('.js'), sourceMap: textOf('.map') };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    throw new ProjectError(
      errors.map(({ text, location }) => ({ file: location?.file ?? file, line: location?.line ?? 1, message: text })),
    );
  }
}

/** Runs a bundle and gives its exports. It gets `tidemark` and `zod` from us, so the project needs no node_modules. */
export function loadBundle(bundle: Bundle, root: string, tidemark: object): Record<string, unknown> {
  const module = { exports: {} };
  const fromProject = createRequire(resolve(root, bundle.file));
  const require = (name: string): unknown =>
    name === 'tidemark' ? tidemark : name === 'zod' ? zod : fromProject(name);
  try {
    const run = compileFunction(bundle.code, ['module', 'exports', 'require'], { filename: nameInStacks(bundle) });
    withinTimeLimit((): unknown => Reflect.apply(run, undefined, [module, module.exports, require]));
  } catch (error) {
    fail(placeOfError(bundle, error), messageOf(error));
  }
  return module.exports;
}

/** The innermost line of the project's own code that an error came through. */
export function placeOfError(bundle: Bundle, error: unknown, otherwise: Place = { file: bundle.file, line: 1 }): Place {
  const stack = typeof error === 'object' && error !== null && 'stack' in error ? String(error.stack) : '';
  const places = stack
    .split(nameInStacks(bundle))
    .slice(1)
    .map((frame) => {
      const [, line, column] = /^:(\d+):(\d+)/.exec(frame) ?? [];
      return placeInBundle(bundle, Number(line), Number(column) - 1);
    });
  return places.find(({ file }) => isOwnFile(file)) ?? otherwise;
}

const maps = new WeakMap<Bundle, SourceMap>();

/** Lines count from 1, and columns from 0. */
export function placeInBundle(bundle: Bundle, line: number, column: number): Place {
  const map = maps.get(bundle) ?? new SourceMap(JSON.parse(bundle.sourceMap) as SourceMapPayload);
  maps.set(bundle, map);
  const entry: Partial<SourceMapping> = line > 0 ? map.findEntry(line - 1, column) : {};
  return { file: entry.originalSource ?? bundle.file, line: (entry.originalLine ?? 0) + 1 };
}

/** The project's files that went into a bundle. */
export function filesInBundle({ sourceMap }: Bundle): string[] {
  return (JSON.parse(sourceMap) as SourceMapPayload).sources.filter(isOwnFile);
}

function isOwnFile(file: string): boolean {
  return !/(^|\/)node_modules\//.test(file);
}

function nameInStacks({ file }: Bundle): string {
  return `${file}.bundle`;
}

const TIME_LIMIT_MILLIS = 5000;
let timer: { readonly script: Script; readonly context: { step?: () => unknown } } | undefined;

/** Stops synchronous code that loops for ever. It is no sandbox. */
export function withinTimeLimit<T>(step: () => T): T {
  timer ??= { script: new Script('step()'), context: createContext({}) };
  timer.context.step = step;
  return timer.script.runInContext(timer.context, { timeout: TIME_LIMIT_MILLIS, displayErrors: false }) as T;
}
