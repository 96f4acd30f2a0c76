import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { isMap, isPair, isScalar, parse, visit, type Scalar } from 'yaml';
import { fail, Problems, TidemarkError, type Place } from '../errors.ts';
import { countLines } from '../sql/text.ts';
import { placeOfIndex } from '../sql/tokens.ts';
import { ConfigFile, Connection } from './config-schema.ts';
import { isFile, readProjectFile } from './files.ts';
import { validate } from './validate.ts';
import { parseYaml, type YamlFile } from './yaml-file.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface ProjectLocation {
  /** The project's folder. Default: the current one. */
  readonly project?: string;
  /** Default: `default_gateway`, else the first. */
  readonly gateway?: string;
  /** A file of environment variables. Default: the project's `.env`, if it has one. */
  readonly dotenv?: string;
}

export interface Config extends Omit<ConfigFile, 'gateways' | 'variables'> {
  readonly root: string;
  readonly gateway: string;
  readonly connection: Connection;
  /** By lower-case name, the gateway's over the project's. */
  readonly variables: ReadonlyMap<string, unknown>;
  /** The process's environment over the `.env` file. */
  readonly env: Environment;
  readonly placeOf: YamlFile['placeOf'];
}

const ENV_VAR =
  /\{\{-?\s*env_var\(\s*(['"])(\w+)\1\s*(?:,\s*(?:default\s*=\s*)?(?:(['"])(.*?)\3|([\w.-]+))\s*)?\)\s*-?\}\}/g;
const STAND_IN = /tidemark_env_var_(\d+)_/g;

export function loadConfig(location: ProjectLocation): Config {
  const problems = new Problems();
  const config = readConfig(location, problems);
  problems.throwIfAny();
  return config;
}

/** Reads as much as it can, and leaves what is wrong in `problems`. */
export function readConfig(location: ProjectLocation, problems: Problems): Config {
  const root = resolve(location.project ?? '.');
  const env = { ...readDotenv(root, location.dotenv), ...process.env };
  const source = readProjectFile(root, findConfigFile(root));

  // Values go in after parsing, so that no character of a password is read as YAML.
  const calls: RegExpExecArray[] = [...source.text.matchAll(ENV_VAR)];
  let position = 0;
  const text = source.text.replace(
    ENV_VAR,
    (call) => `tidemark_env_var_${position++}_${'\n'.repeat(countLines(call))}`,
  );
  const jinja = /^[^#\n]*?(\{\{|\{%)/m.exec(text);
  if (jinja) {
    const hint = "The config takes only {{ env_var('NAME') }} and {{ env_var('NAME', 'default') }}.";
    fail(placeOfIndex({ ...source, text }, jinja.index), 'Jinja is not supported', hint);
  }

  const yaml = parseYaml({ ...source, text });
  const { document, placeOf } = yaml;
  applyOverrides(yaml, env);
  const fill = (written: string, onUnset?: (name: string) => void) =>
    written.replace(STAND_IN, (_, index: string) => {
      const [, , name = '', , quoted, bare] = calls[Number(index)] ?? [];
      const value = env[name] ?? quoted ?? bare;
      if (value === undefined) onUnset?.(name);
      return value ?? '';
    });
  const gateway = chooseGateway(yaml, location.gateway, fill);

  visit(document, {
    Scalar(role, node, path) {
      if (role === 'key') return;
      const keys = path.filter(isPair).map(({ key }) => String(key));
      const place = yaml.placeAt(node.range?.[0] ?? 0);
      const isUsed = keys[0] !== 'gateways' || keys[1] === gateway;
      fillScalar(node, keys, (written) =>
        fill(
          written,
          isUsed
            ? (name) => {
                reportUnset(problems, place, name);
              }
            : undefined,
        ),
      );
    },
  });

  const data = withoutNulls(document.toJS() ?? {}) as Record<string, unknown>;
  // Another gateway may be for another engine, or need variables that are not set here.
  if (isMap(document.get('gateways'))) data.gateways = { [gateway]: (data.gateways as typeof data)[gateway] ?? null };
  const file = validate(ConfigFile, data, { problems, placeOf, subject: 'the config' }) ?? ConfigFile.parse({});
  const { gateways, variables, ...settings } = file;
  const merged = Object.entries({ ...variables, ...gateways[gateway]?.variables });
  return {
    ...settings,
    root,
    gateway,
    connection: gateways[gateway]?.connection ?? Connection.parse({}),
    variables: new Map(merged.map(([name, value]) => [name.toLowerCase(), value])),
    env,
    placeOf,
  };
}

function reportUnset(problems: Problems, place: Place, name: string): void {
  problems.add(
    place,
    `the environment variable ${name} is not set`,
    `Export it, put it in .env, or give env_var a default.`,
  );
}

function findConfigFile(root: string): string {
  const file = ['config.yaml', 'config.yml'].find((name) => isFile(root, name));
  if (file) return file;
  if (isFile(root, 'config.py')) {
    fail({ file: 'config.py', line: 1 }, 'a Python config is not supported', 'Write the same settings in config.yaml.');
  }
  throw new TidemarkError(
    `There is no config.yaml in ${root}. Run \`tidemark init\` there, or name a project with -p.`,
  );
}

function readDotenv(root: string, path: string | undefined): Environment {
  if (path !== undefined && !isFile('.', path)) throw new TidemarkError(`There is no file ${path}.`);
  if (path === undefined && !isFile(root, '.env')) return {};
  return parseEnv(readProjectFile(path ? '.' : root, path ?? '.env').text);
}

/** SQLMESH__SECTION__KEY and TIDEMARK__SECTION__KEY override the file. */
function applyOverrides({ document }: YamlFile, env: Environment): void {
  for (const [name, value] of Object.entries(env).sort()) {
    const [prefix, ...path] = name.toLowerCase().split('__');
    if ((prefix === 'sqlmesh' || prefix === 'tidemark') && path.length > 0)
      document.setIn(path, document.createNode(value));
  }
}

function chooseGateway(
  { document, placeOf }: YamlFile,
  asked: string | undefined,
  fill: (text: string) => string,
): string {
  const gateways = document.get('gateways');
  const names = isMap(gateways) ? gateways.items.map(({ key }) => String(key)) : [];
  const configured = document.get('default_gateway', true);
  const wanted = asked ?? (isScalar(configured) && configured.value ? fill(configured.toString()) : '');
  if (wanted === '') return names[0] ?? '';
  return (
    names.find((name) => name.toLowerCase() === wanted.toLowerCase()) ??
    fail(
      placeOf([asked ? 'gateways' : 'default_gateway']),
      `there is no gateway ${wanted}`,
      `The gateways are: ${names.join(', ') || 'none'}.`,
    )
  );
}

function fillScalar(node: Scalar, keys: readonly string[], fill: (written: string) => string): void {
  // A password of 007 or 1e3 is text.
  if (keys.includes('connection') && typeof node.value === 'number') node.value = node.source;
  if (typeof node.value !== 'string') return;
  const filled = fill(node.value);
  const isTyped =
    filled !== node.value && node.type === 'PLAIN' && /^(-?[1-9]\d{0,14}|-?\d+\.\d+|0|true|false)$/i.test(filled);
  node.value = isTyped && keys.includes('variables') ? (parse(filled) as unknown) : filled;
}

/** A key with nothing after it, as when its entries are commented out, counts as absent. */
function withoutNulls(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, key === 'variables' ? child : withoutNulls(child)]));
}
