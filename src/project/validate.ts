import { z } from 'zod';
import type { Place, Problems } from '../errors.ts';
import { suggest } from '../words.ts';

type Path = readonly PropertyKey[];

export interface Validation {
  readonly problems: Problems;
  readonly placeOf: (path: Path) => Place;
  /** What is being validated, for messages: "MODEL", "the config". */
  readonly subject: string;
}

/** A key that SQLMesh has and tidemark does not: an error that gives the way forward. */
export function unsupported(remedy: string) {
  return z.never({ error: `not supported. ${remedy}` }).optional();
}

/** A boolean in YAML, or as text from an environment variable. */
export const flag = z.union([z.boolean(), z.stringbool()], { error: 'expected true or false' });

/** A key that cannot affect results. */
export const harmless = z.unknown().optional();

/** A strict object whose complaint about an unknown key suggests a known one. */
export function keyed<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  });
}

/** Makes a schema of a function that gives undefined for what it cannot read. */
export function reading<In, Out>(read: (input: In) => Out | undefined, expected: string) {
  return (input: In, context: z.RefinementCtx): Out => {
    const output = read(input);
    if (output === undefined) context.addIssue({ code: 'custom', message: `expected ${expected}` });
    // With an issue added, zod discards the value.
    return output as Out;
  };
}

/**
 * Reports every issue at its place. It then tries again without the faulty keys, so that loading can go on and
 * find the project's other problems in the same pass.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  validation: Validation,
): z.output<Schema> | undefined {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const faulty = result.error.issues.flatMap((issue) => report(issue, input, validation));
  return schema.safeParse(faulty.reduce(without, input)).data;
}

function report(issue: z.core.$ZodIssue, input: unknown, { problems, placeOf, subject }: Validation): Path[] {
  const name = (path: Path) => path.filter((key) => typeof key === 'string').join('.');
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(' ');
    return issue.keys.map((key) => {
      const path = [...issue.path, key];
      const hint = suggest(key, known) ?? `Remove it, or use one of: ${known.join(', ')}.`;
      problems.add(placeOf(path), `${subject} has no key ${name(path)}`, hint);
      return path;
    });
  }
  const key = name(issue.path) || subject;
  const isMissing =
    issue.path.reduce((value, step) => (isRecord(value) ? value[step] : undefined), input) === undefined;
  if (isMissing) problems.add(placeOf(issue.path), `${subject} needs ${key}`, `Add ${key}.`);
  else problems.add(placeOf(issue.path), `${key}: ${issue.message.replace(/^Invalid (input|option): /, '')}`);
  return [issue.path];
}

function isRecord(value: unknown): value is Record<PropertyKey, unknown> {
  return typeof value === 'object' && value !== null;
}

function without(value: unknown, [key, ...rest]: Path): unknown {
  if (key === undefined || !isRecord(value)) return undefined;
  if (Array.isArray(value) || Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  const { [key]: child, ...others } = value;
  const kept = without(child, rest);
  return kept === undefined ? others : { ...others, [key]: kept };
}
