// From a zod schema to PostgreSQL's types.
import { z } from 'zod';
import { TidemarkError } from '../errors.ts';
import type { Column } from '../model/definition.ts';

type Schema = z.core.$ZodType;
type Definition = z.core.$ZodTypes['_zod']['def'];

/**
 * Gives a field of an asset's row an exact PostgreSQL type. Without a schema, it takes text, a number or a bigint.
 *
 * @example
 * z.object({ amount: column('numeric(12, 2)'), id: column('bigint'), code: column('char(3)', z.string().length(3)) })
 */
export function column(type: string): z.ZodType<string | number | bigint, string | number | bigint>;
export function column<Field extends z.ZodType>(type: string, schema: Field): Field;
export function column(type: string, schema?: z.ZodType): z.ZodType {
  const scalar = () => z.union([z.string(), z.number(), z.bigint()], { error: 'expected text, a number or a bigint' });
  return (schema ?? scalar()).meta({ pgType: type });
}

const BY_FORMAT: Readonly<Record<string, string>> = {
  date: 'date',
  datetime: 'timestamptz',
  time: 'time',
  duration: 'interval',
  uuid: 'uuid',
  guid: 'uuid',
  int32: 'integer',
  uint32: 'bigint',
  safeint: 'bigint',
  float32: 'real',
  uint64: 'numeric(20, 0)',
};

const BY_KIND: Readonly<Record<string, string>> = {
  string: 'text',
  template_literal: 'text',
  number: 'double precision',
  bigint: 'bigint',
  boolean: 'boolean',
  date: 'timestamptz',
  ...Object.fromEntries(
    ['object', 'record', 'tuple', 'intersection', 'lazy', 'any', 'unknown'].map((kind) => [kind, 'jsonb']),
  ),
};

/** A type's name as SQL writes it. PostgreSQL has the last word. */
const TYPE_NAME = /^[a-z_"][\w ."]*(\(\w+(, ?-?\w+)*\))?[a-z ]*(\[\])*$/i;

export function columnsOf(row: z.ZodObject): (Column & { readonly description?: string })[] {
  return Object.entries<Schema>(row.shape).map(([name, field]) => {
    const type = typeOf(field);
    if (type === undefined)
      throw new TidemarkError(`field ${name} has no one PostgreSQL type; give it one with column('type', schema)`);
    if (!TYPE_NAME.test(type)) throw new TidemarkError(`field ${name}: ${type} is not the name of a type`);
    return { name, type, description: z.globalRegistry.get(field)?.description };
  });
}

function typeOf(schema: Schema): string | undefined {
  const given = z.globalRegistry.get(schema)?.pgType;
  if (typeof given === 'string') return given.trim();
  const definition = schema._zod.def as Definition;
  if ('innerType' in definition) return typeOf(definition.innerType);
  switch (definition.type) {
    case 'pipe':
      return typeOf(definition.out);
    case 'enum':
      return common(Object.values(definition.entries).map(typeOfValue));
    case 'literal':
      return common(definition.values.filter((value) => value !== null).map(typeOfValue));
    case 'union':
      return common(definition.options.filter(({ _zod }) => !/^(null|undefined)$/.test(_zod.def.type)).map(typeOf));
    case 'array': {
      const element = typeOf(definition.element);
      return element === 'jsonb' || element?.endsWith('[]') ? 'jsonb' : element && `${element}[]`;
    }
    default:
      return typeOfFormat(definition) ?? BY_KIND[definition.type];
  }
}

/** `z.int()` has its format itself, and `z.number().int()` in a check. */
function typeOfFormat(definition: Definition): string | undefined {
  const parts: object[] = [definition, ...(definition.checks ?? []).map(({ _zod }) => _zod.def)];
  const types = parts.map(({ format = '', local }: { format?: string; local?: boolean }) =>
    local ? 'timestamp' : BY_FORMAT[format],
  );
  return types.find((type) => type !== undefined);
}

function typeOfValue(value: unknown): string | undefined {
  return Number.isInteger(value) ? 'bigint' : BY_KIND[typeof value];
}

function common(types: readonly (string | undefined)[]): string | undefined {
  return new Set(types).size === 1 ? types[0] : undefined;
}
