import { resolve } from 'node:path';
import { isPair, visit, type Scalar } from 'yaml';
import { fail, Problems, TidemarkError } from '../errors.ts';
import { ConfigFile, Connection } from './config-schema.ts';
import { readConnections, type NamedConnections } from './connections-config.ts';
import { parseDotenv, type Environment } from './dotenv.ts';
import { EnvVarCalls } from './env-var.ts';
import { isFile, readProjectFile } from './files.ts';
import { applyOverrides, isSettings, type Settings } from './overrides.ts';
import { validate } from './validate.ts';
import { readNumber, WrittenNumber } from './written-number.ts';
import { parseYaml, type YamlFile } from './yaml-file.ts';

export type { Environment };

export interface ProjectLocation {
  /** The project's folder. Default: the current one. */
  readonly project?: string;
  /** Default: `default_gateway`, else the first. */
  readonly gateway?: string;
  /** A file of environment variables. Default: the project's `.env`, if it has one. */
  readonly dotenv?: string;
}

export interface Config extends Omit<ConfigFile, 'gateways' | 'variables' | 'connection' | 'connections'> {
  readonly root: string;
  readonly gateway: string;
  readonly connection: Connection;
  /** False if a fault was left out of `connection`, which may then lead to another server than was meant. */
  readonly isConnectionSound: boolean;
  /** Other systems of record. */
  readonly connections: NamedConnections;
  /** By lower-case name, the gateway's over the project's. */
  readonly variables: ReadonlyMap<string, unknown>;
  /** The process's environment over the `.env` file. */
  readonly env: Environment;
  readonly placeOf: YamlFile['placeOf'];
}

export function loadConfig(location: ProjectLocation): Config {
  const problems = new Problems();
  const config = readConfig(location, problems);
  problems.throwIfAny();
  return config;
}

/** Reads as much as it can, and leaves what is wrong in `problems`. */
export function readConfig(location: ProjectLocation, problems: Problems): Config {
  const root = resolve(location.project ?? '.');
  const env = readEnvironmentVariables(root, location.dotenv, problems);
  const calls = new EnvVarCalls(readProjectFile(root, findConfigFile(root)), env);
  const yaml = parseYaml(calls.masked);
  visit(yaml.document, {
    Scalar(role, node, path) {
      if (role === 'key') return;
      const keys = path.filter(isPair).map(({ key }) => String(key));
      fillScalar(node, keys.includes('variables'), calls);
    },
  });

  const written = yaml.read() ?? {};
  if (!isSettings(written)) fail(yaml.placeOf([]), 'expected settings of the form key: value');
  const { settings: all, origins } = applyOverrides(written, env);
  const placeOf: YamlFile['placeOf'] = (path) => {
    const variable = origins.get(path.join('.'));
    return variable ? { file: `$${variable}`, line: 1 } : yaml.placeOf(path);
  };
  const isUnset = (value: unknown) => typeof value === 'string' && calls.reportUnset(value, problems);
  const gateway = chooseGateway(all, location.gateway, isUnset, placeOf);
  // Another gateway may be for another engine, or need variables that are not set here.
  const used = isSettings(all.gateways) ? { ...all, gateways: { [gateway]: all.gateways[gateway] ?? {} } } : all;
  const data = withoutAbsent({ ...used, connections: null }, isUnset);
  const file = validate(ConfigFile, data, { problems, placeOf, subject: 'the config' }) ?? ConfigFile.parse({});
  const { gateways, variables, ...settings } = file;
  const merged = Object.entries({ ...variables, ...gateways[gateway]?.variables });
  return {
    ...settings,
    root,
    gateway,
    connection: gateways[gateway]?.connection ?? Connection.parse({}),
    isConnectionSound: isConnectionSound(all, gateway, calls),
    connections: readConnections(
      all.connections,
      (section, unset) =>
        withoutAbsent(section, (value) => typeof value === 'string' && calls.reportUnset(value, unset)),
      { problems, placeOf, subject: 'the config' },
    ),
    variables: new Map(merged.map(([name, value]) => [name.toLowerCase(), value])),
    env,
    placeOf,
  };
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

export function readEnvironmentVariables(root: string, dotenv?: string, problems = new Problems()): Environment {
  return { ...readDotenv(root, dotenv, problems), ...process.env };
}

function readDotenv(root: string, path: string | undefined, problems: Problems): Environment {
  if (path !== undefined && !isFile('.', path)) throw new TidemarkError(`There is no file ${path}.`);
  if (path === undefined && !isFile(root, '.env')) return {};
  return parseDotenv(readProjectFile(path ? '.' : root, path ?? '.env'), process.env, problems);
}

function chooseGateway(
  { gateways, default_gateway: configured }: Settings,
  asked: string | undefined,
  isUnset: (value: unknown) => boolean,
  placeOf: YamlFile['placeOf'],
): string {
  const names = isSettings(gateways) ? Object.keys(gateways) : [];
  const wanted = asked ?? (typeof configured === 'string' && !isUnset(configured) ? configured : '');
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

function isConnectionSound(settings: Settings, gateway: string, calls: EnvVarCalls): boolean {
  const unset = new Problems();
  const { gateways = {}, default_gateway, connection, default_connection } = settings;
  const chosen = isSettings(gateways) ? gateways[gateway] : gateways;
  const written = isSettings(chosen) ? chosen.connection : chosen;
  const isUnset = (value: unknown) => typeof value === 'string' && calls.reportUnset(value, unset);
  const isValid = Connection.safeParse(withoutAbsent(written ?? {}, isUnset)).success;
  return isValid && unset.isEmpty && !isUnset(default_gateway) && !connection && !default_connection;
}

/** Only variables take their types from YAML. Elsewhere the schema decides, so a password of 007 or True stays text. */
function fillScalar(node: Scalar, isVariable: boolean, calls: EnvVarCalls): void {
  if (!isVariable && typeof node.value === 'number') node.value = node.source;
  if (!isVariable && typeof node.value === 'boolean' && node.source !== String(node.value)) node.value = node.source;
  if (typeof node.value === 'number') node.value = readNumber(node.source ?? '') ?? node.value;
  if (typeof node.value !== 'string') return;
  const filled = calls.fill(node.value);
  const mayHaveType = isVariable && filled !== node.value && node.type === 'PLAIN';
  const isTyped = mayHaveType && /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/i.test(filled);
  node.value = isTyped ? (readNumber(filled) ?? filled.toLowerCase() === 'true') : filled;
}

/** A key with nothing after it, as when its entries are commented out, counts as absent. A variable may be null. */
function withoutAbsent(value: unknown, isUnset: (value: unknown) => boolean, keepsNulls = false): unknown {
  if (Array.isArray(value))
    return value.filter((item) => !isUnset(item)).map((item) => withoutAbsent(item, isUnset, keepsNulls));
  if (!isSettings(value) || value instanceof WrittenNumber) return value;
  const entries = Object.entries(value).filter(([, child]) => (child !== null || keepsNulls) && !isUnset(child));
  return Object.fromEntries(
    entries.map(([key, child]) => [
      key,
      // Nothing connects to it, so its variables need not be set.
      key.endsWith('test_connection') ? child : withoutAbsent(child, isUnset, keepsNulls || key === 'variables'),
    ]),
  );
}
