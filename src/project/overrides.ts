import type { Environment } from './dotenv.ts';

export type Settings = Readonly<Record<string, unknown>>;

export function isSettings(value: unknown): value is Settings {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * SQLMESH__SECTION__KEY and TIDEMARK__SECTION__KEY override the file, whatever the case of its keys. `origins` has
 * the variable behind each key that was set or added, by the key's dotted path.
 */
export function applyOverrides(file: Settings, env: Environment): { settings: Settings; origins: Map<string, string> } {
  const origins = new Map<string, string>();
  let settings = file;
  for (const [variable, value] of Object.entries(env).sort()) {
    const [prefix, ...path] = variable.toLowerCase().split('__');
    if ((prefix !== 'sqlmesh' && prefix !== 'tidemark') || path.length === 0) continue;
    // It copies, since a YAML anchor may share one map between gateways.
    const set = (parent: unknown, above: readonly string[]): Settings => {
      const map = isSettings(parent) ? parent : {};
      const step = path[above.length] ?? '';
      const key = Object.keys(map).find((written) => written.toLowerCase() === step) ?? step;
      const here = [...above, key];
      const isLast = here.length === path.length;
      if (isLast || !Object.hasOwn(map, key)) origins.set(here.join('.'), variable);
      return { ...map, [key]: isLast ? value : set(map[key], here) };
    };
    settings = set(settings, []);
  }
  return { settings, origins };
}
