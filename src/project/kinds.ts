import { posix } from 'node:path';
import { z } from 'zod';
import { fail, type Problems } from '../errors.ts';
import type { CsvSettings, Kind } from '../model/kind.ts';
import type { Phrase } from '../sql/phrase.ts';
import { suggest } from '../words.ts';
import type { Config } from './config.ts';
import { isFile } from './files.ts';
import * as header from './header.ts';
import { INCREMENTAL_KINDS } from './incremental-kinds.ts';
import { readSeedFile } from './seed-file.ts';
import { harmless, keyed } from './validate.ts';

const SUPPORTED = ['VIEW', 'FULL', 'SEED', 'EMBEDDED', ...Object.keys(INCREMENTAL_KINDS)];
const SQLMESH_ONLY = /^(MANAGED|(DBT_)?CUSTOM|EXTERNAL)$/;

const View = keyed({ materialized: header.flag.default(false) });
const Full = keyed({});
const Seed = keyed({ path: header.text, batch_size: harmless, csv_settings: header.bracketed.optional() });

const character = header.text
  .transform((text) => text.replace('\\t', '\t'))
  .pipe(z.string().length(1, 'expected one character'));

const Csv = keyed({
  delimiter: character.optional(),
  quotechar: character.default('"'),
  escapechar: character.optional(),
  doublequote: harmless,
  skipinitialspace: header.flag.default(false),
  lineterminator: header.text
    .transform((text) => text.replace('\\r', '\r').replace('\\n', '\n'))
    .pipe(z.string().min(1, 'expected at least one character'))
    .optional(),
  encoding: header.field(encodingOf, "an encoding such as 'utf-8', 'utf-16' or 'windows-1252'").default('utf-8'),
  na_values: header.phrase.transform(nullValuesOf).default([]),
  keep_default_na: header.flag
    .refine(
      (value) => !value,
      "only false is supported. Only empty fields are NULL; list other markers, as in na_values = ('NA', 'null').",
    )
    .optional(),
});

function encodingOf(value: Phrase): string | undefined {
  // Python's spellings.
  const label = header
    .textOf(value)
    .replace(/_/g, '-')
    .replace(/-sig$/i, '')
    .replace(/^latin-/i, 'latin');
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

function nullValuesOf(value: Phrase): CsvSettings['nullValues'] {
  const markers = (list: Phrase, column?: string) =>
    list.items().map((item) => ({ column, value: header.textOf(item) }));
  return header.pairsOf(value)?.flatMap(([column, list]) => markers(list, header.columnOf(column))) ?? markers(value);
}

/** Gives nothing if the kind has problems. */
export function readKind(
  written: Phrase,
  modelFile: string,
  config: Config,
  problems: Problems,
  partitionedBy?: Phrase,
): Kind | undefined {
  const call = header.readCall(written);
  const name = call.name.toUpperCase();
  const read = <Schema extends z.ZodObject>(schema: Schema, body: Phrase | undefined, subject = `kind ${name}`) =>
    header.validateEntries(schema, header.readEntries(body, problems, schema.shape), {
      problems,
      subject,
      place: written,
    });

  const incremental = INCREMENTAL_KINDS[name];
  if (incremental) return incremental({ written, config, partitionedBy, read: (schema) => read(schema, call.body) });

  switch (name) {
    case 'VIEW': {
      const kind = read(View, call.body);
      // A table is refreshed without locking its readers out, and only once its checks have passed.
      return kind && { name: kind.materialized ? 'FULL' : name };
    }
    case 'FULL':
      return read(Full, call.body) && { name };
    case 'SEED': {
      const kind = read(Seed, call.body);
      const csv = read(Csv, kind?.csv_settings, 'csv_settings');
      if (!kind || !csv) return undefined;
      const path = seedPath(kind.path, modelFile);
      if (!isFile(config.root, path))
        fail(written, `there is no file ${path}`, "The path is relative to the model's file.");
      return { name, path, digest: readSeedFile(config.root, path).digest, csv: csvSettings(csv) };
    }
    default:
      if (SQLMESH_ONLY.test(name))
        fail(written, `kind ${name} is not supported`, `Use one of ${SUPPORTED.join(', ')}.`);
      return fail(
        written,
        `unknown kind ${call.name}`,
        suggest(name, SUPPORTED) ?? `Use one of ${SUPPORTED.join(', ')}.`,
      );
  }
}

function seedPath(written: string, modelFile: string): string {
  const path = written.replaceAll('\\', '/');
  if (path.startsWith('$root/')) return posix.normalize(path.slice('$root/'.length));
  return posix.isAbsolute(path) ? path : posix.join(posix.dirname(modelFile), path);
}

function csvSettings(csv: z.output<typeof Csv>): CsvSettings {
  return {
    delimiter: csv.delimiter,
    quote: csv.quotechar,
    escape: csv.escapechar ?? csv.quotechar,
    skipInitialSpace: csv.skipinitialspace,
    lineTerminator: csv.lineterminator,
    encoding: csv.encoding,
    nullValues: csv.na_values,
  };
}
