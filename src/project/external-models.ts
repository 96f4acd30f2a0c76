import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify, visit } from 'yaml';
import { z } from 'zod';
import type { Place, Problems } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { canonicalName } from '../sql/names.ts';
import type { Config } from './config.ts';
import { splitNullability } from './contract-fields.ts';
import { isFile, listFiles, readProjectFile } from './files.ts';
import { readSourceContract, SOURCE_TERMS, type WrittenContract } from './source-contract.ts';
import { harmless, keyed, reading, validate } from './validate.ts';
import { parseYaml } from './yaml-file.ts';

/** A source as the project declares it. The warehouse has the last word on its columns. */
export interface ExternalModel extends Place {
  readonly name: string;
  readonly description?: string;
  readonly columns: readonly Column[];
  readonly audits?: readonly WrittenAudit[];
  readonly contract?: WrittenContract;
  /** The entry as the file has it, if it has a contract. */
  readonly written?: unknown;
}

const Argument = z.union([z.string(), z.number(), z.boolean()]);

/** A call as in a model's header, or SQLMesh's map of a name and arguments. */
const AuditEntry = z.union(
  [z.string(), z.object({ name: z.string() }).catchall(z.union([Argument, z.array(Argument)]))],
  {
    error: 'expected name and arguments, such as { name: not_null, columns: [id] }',
  },
);

export interface WrittenAudit extends Place {
  readonly entry: z.output<typeof AuditEntry>;
}

export const EXTERNAL_MODELS_FILE = 'external_models.yaml';

const Entry = keyed({
  name: z.string().transform(reading(canonicalName, 'schema.table')),
  ...SOURCE_TERMS,
  gateway: z.string().nullish(),
  audits: z.array(AuditEntry).nullish(),
  dialect: harmless,
  start: harmless,
  cron: harmless,
  tags: harmless,
});

/** Hand-written entries in external_models/ come last, and so win over the generated file. */
export function readExternalModels({ root, gateway }: Config, problems: Problems): ExternalModel[] {
  const files = [
    ...['schema.yaml', 'external_models.yml', EXTERNAL_MODELS_FILE].filter((file) => isFile(root, file)),
    ...listFiles(root, 'external_models').filter((file) => /\.ya?ml$/i.test(file)),
  ];
  const entries = problems.each(files, (file) => {
    const { document, read, placeOf } = parseYaml(readProjectFile(root, file));
    visit(document, {
      // A bound of 9007199254740993, or the code 007, stays as it is written.
      Scalar(_, node) {
        if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
      },
    });
    const list = validate(z.array(z.unknown()), read() ?? [], { problems, placeOf, subject: 'this file' }) ?? [];
    return list.flatMap((written, i): ExternalModel[] => {
      const entry = validate(Entry, written, {
        problems,
        placeOf: (path) => placeOf([i, ...path]),
        subject: 'an external model',
      });
      if (!entry || (entry.gateway ?? gateway).toLowerCase() !== gateway.toLowerCase()) return [];
      const columns = Object.entries(entry.columns ?? {}).map(([name, type]) => ({
        name,
        type: splitNullability(type).type,
      }));
      const audits = entry.audits?.map((audit, j) => ({ ...placeOf([i, 'audits', j]), entry: audit }));
      const contract = readSourceContract(entry, (...path) => placeOf([i, ...path]), problems);
      const { name, description } = entry;
      return [
        {
          ...placeOf([i]),
          name,
          description: description ?? undefined,
          columns,
          audits,
          ...(contract && { contract, written }),
        },
      ];
    });
  });
  return [...new Map(entries.flat().map((entry) => [entry.name, entry])).values()];
}

/** An entry with a contract stays as it is: it says what the source should be, and not what it is. */
export function writeExternalModels(root: string, sources: readonly Omit<ExternalModel, keyof Place>[]): void {
  const entries = sources.map(
    ({ name, description, columns, audits, written }) =>
      written ?? {
        name,
        description,
        columns: new Map(columns.map((column) => [column.name, column.type])),
        audits: audits?.map(({ entry }) => entry),
      },
  );
  writeFileSync(join(root, EXTERNAL_MODELS_FILE), stringify(entries));
}
