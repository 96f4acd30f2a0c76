import { z } from 'zod';
import { fail, type Problems } from '../errors.ts';
import type { Check, Test } from '../model/check.ts';
import { hashOf } from '../model/hash.ts';
import { parseThreshold, severityOf } from '../project/severity.ts';
import { keyed, reading } from '../project/validate.ts';
import { bindModels } from '../sql/bind.ts';
import { splitName } from '../sql/names.ts';
import { identifier } from '../sql/text.ts';
import { MINUTE } from '../time/zone.ts';
import { codeOf, fields, placeOfOption, readOptions, type Found } from './discover.ts';

const threshold = z
  .union([z.number(), z.string()])
  .transform(reading((value) => parseThreshold(String(value)), "a number of rows, or a share such as '5%'"));

const CheckOptions = keyed({
  name: fields.word,
  model: fields.relation,
  deps: z.array(fields.relation).default([]),
  onFailure: z.enum(['block', 'warn', 'quarantine']).optional(),
  warnIf: threshold.optional(),
  errorIf: threshold.optional(),
  timeout: fields.duration.default(10 * MINUTE),
  row: fields.code.optional(),
  run: fields.code.optional(),
});

export interface CheckFile {
  readonly model: string;
  readonly check: Check;
  readonly deps: readonly string[];
}

export function readCheckFile(
  found: Found,
  isModel: (name: string) => boolean,
  problems: Problems,
): CheckFile | undefined {
  const options = readOptions(CheckOptions, found, problems);
  if (!options) return undefined;
  const { name, model, deps, onFailure, warnIf, errorIf, row, run } = options;
  if (!row === !run) fail(found, 'a check has either row or run', 'row judges one row, and run the whole batch.');
  if (run && onFailure === 'quarantine')
    fail(placeOfOption(found, 'onFailure'), 'only a check with row can quarantine', 'Let it block or warn.');

  const exists = deps.map((dep) => ` AND EXISTS (SELECT FROM ${identifier(...(splitName(dep) ?? []))})`);
  const text = `SELECT WHERE TRUE${exists.join('')}`;
  const reads = bindModels({ ...placeOfOption(found, 'deps'), text, holes: [] }, isModel).template;
  const sources = deps.filter((dep) => !isModel(dep));
  const test: Test = { type: 'code', code: codeOf(found, options), isByRow: row !== undefined, reads, sources };
  const severity = severityOf({ on_failure: onFailure, warn_if: warnIf, error_if: errorIf }, true, test, found);
  const meaning = hashOf(name, found.digest, deps);
  const sieve = onFailure === 'quarantine' ? { digest: meaning } : undefined;
  const digest = hashOf(meaning, severity, sieve !== undefined);
  return { model, deps, check: { file: found.file, line: found.line, label: name, ...severity, test, sieve, digest } };
}
