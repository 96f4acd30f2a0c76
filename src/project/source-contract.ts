// A source's contract in external_models.yaml.
import { z } from 'zod';
import type { Place, Problems } from '../errors.ts';
import type { Check } from '../model/check.ts';
import type { Contract, SourceContract } from '../model/contract.ts';
import { hashOf } from '../model/hash.ts';
import { Phrase } from '../sql/phrase.ts';
import { contractChecks, promisesAnything, refuseLooseTerms } from './contract-checks.ts';
import { duration, splitNullability } from './contract-fields.ts';
import { readStatement, type SqlScope } from './statements.ts';
import { flag, keyed } from './validate.ts';

const value = z.union([z.string(), z.number(), z.boolean()], { error: 'expected text or a number' }).transform(String);
const names = z.union([z.array(z.string()), z.string().transform((text) => text.trim().split(/\s*,\s*/))], {
  error: 'expected a column, or a list of columns',
});

export const SOURCE_TERMS = {
  contract: flag.nullish(),
  columns: z.record(z.string(), z.string()).nullish(),
  grain: names.nullish(),
  condition: z.string().nullish(),
  column_descriptions: z.record(z.string(), value.nullable()).nullish(),
  column_units: z.record(z.string(), value).nullish(),
  allowed_values: z.record(z.string(), z.array(value).min(1, 'expected at least one value')).nullish(),
  freshness: z
    .looseObject({}, { error: 'expected { column: loaded_at, max_age: 6 hours }' })
    .pipe(keyed({ column: z.string(), max_age: duration }))
    .nullish(),
  description: z.string().nullish(),
  owner: value.nullish(),
};

export interface WrittenContract {
  readonly terms: SourceContract;
  readonly condition?: string;
  readonly placeOf: (key: string) => Place;
}

/** Nothing if the entry promises nothing. */
export function readSourceContract(
  entry: z.output<z.ZodObject<typeof SOURCE_TERMS>> & { readonly name: string },
  placeOf: (...path: string[]) => Place,
  problems: Problems,
): WrittenContract | undefined {
  const { name, grain, freshness } = entry;
  const contract: Contract = {
    ...placeOf('contract'),
    isEnforced: entry.contract ?? false,
    columns: Object.entries(entry.columns ?? {}).map(([column, type]) => ({
      name: column,
      ...splitNullability(type),
      ...placeOf('columns', column),
    })),
    grains: grain?.length ? [grain] : [],
    units: Object.entries(entry.column_units ?? {}),
    allowedValues: Object.entries(entry.allowed_values ?? {}),
    freshness: freshness ? { column: freshness.column, maxAge: freshness.max_age } : undefined,
  };
  if (!promisesAnything(contract)) return undefined;
  refuseLooseTerms(contract, { problems, placeOf });
  const terms = {
    name,
    contract,
    description: entry.description ?? undefined,
    owner: entry.owner ?? undefined,
    columnDescriptions: Object.entries(entry.column_descriptions ?? {}).flatMap(([column, text]) =>
      text ? [[column, text] as const] : [],
    ),
  };
  return { terms, condition: entry.condition ?? undefined, placeOf };
}

/** What each batch that reads the source holds it to. */
export function sourceContractChecks(written: WrittenContract, scope: SqlScope, problems: Problems): Check[] {
  const { name: source, contract } = written.terms;
  const checks = contractChecks(contract, { ...written, scope, problems });
  if (contract.isEnforced) {
    // Parsed only to find a type that is no SQL at its own line.
    problems.each(contract.columns, ({ file, line, type }) =>
      readStatement(Phrase.of({ file, line, text: `SELECT CAST(NULL AS ${type})` }), scope),
    );
    const test = { type: 'columns', columns: contract.columns.map(({ name, type }) => ({ name, type })) } as const;
    const { file, line } = written.placeOf('columns');
    checks.unshift({ file, line, label: 'contract_columns', blocking: true, test, digest: hashOf(test) });
  }
  return checks.map((check) => ({ ...check, source, digest: hashOf(check.digest, source) }));
}
