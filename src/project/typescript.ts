import { createRequire, SourceMap, type SourceMapPayload, type SourceMapping } from 'node:module';
import { resolve } from 'node:path';
import { compileFunction, createContext, Script } from 'node:vm';
import type { BuildFailure } from 'esbuild';
import { fail, messageOf, ProjectError, type Place } from '../errors.ts';

/** A project's TypeScript file with all that it imports, except Node's modules and `tidemark`. Plain data. */
export interface Bundle {
  readonly file: string;
  /** CommonJS. */
  readonly code: string;
  readonly sourceMap: string;
}

export function isTypeScript(file: string): boolean {
  return /\.m?ts$/.test(file) && !/\.(d|test|spec)\.m?ts$/.test(file);
}

export async function bundleFile(root: string, file: string): Promise<Bundle> {
  const { build } = await import('esbuild');
  try {
    const { outputFiles } = await build({
      absWorkingDir: root,
      entryPoints: [`./${file}`],
      outfile: 'bundle.js',
      write: false,
      bundle: true,
      external: ['tidemark'],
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

/** Runs a bundle and gives its exports. It gets `tidemark` from us, so the project needs no node_modules. */
export function loadBundle(bundle: Bundle, root: string, tidemark: object): Record<string, unknown> {
  const module = { exports: {} };
  const fromProject = createRequire(resolve(root, bundle.file));
  const require = (name: string): unknown => (name === 'tidemark' ? tidemark : fromProject(name));
  try {
    const run = compileFunction(bundle.code, ['module', 'exports', 'require'], { filename: nameInStacks(bundle) });
    withinTimeLimit((): unknown => Reflect.apply(run, undefined, [module, module.exports, require]));
  } catch (error) {
    fail(placeOfError(bundle, error), messageOf(error));
  }
  return module.exports;
}

/** The innermost line of the project's own code that an error came through. */
export function placeOfError(bundle: Bundle, error: unknown): Place {
  const stack = typeof error === 'object' && error !== null && 'stack' in error ? String(error.stack) : '';
  const [, line, column] = /^:(\d+):(\d+)/.exec(stack.split(nameInStacks(bundle))[1] ?? '') ?? [];
  const map = new SourceMap(JSON.parse(bundle.sourceMap) as SourceMapPayload);
  const entry: Partial<SourceMapping> = line ? map.findEntry(Number(line) - 1, Number(column) - 1) : {};
  return { file: entry.originalSource ?? bundle.file, line: (entry.originalLine ?? 0) + 1 };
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
