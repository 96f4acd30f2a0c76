// Which checks of a table that merges can be settled by its staged batch, without a scan of the table.
import { templatesOfTest, type Check } from '../model/check.ts';
import { checkId, carriesState, storedColumns, type Model } from '../model/model.ts';
import type { Entry } from '../plan/ledger.ts';
import { foldIdentifier } from '../sql/names.ts';
import { tokenize } from '../sql/tokens.ts';
import { stagedColumns } from '../warehouse/writers/staged.ts';

/** With a subquery or the clock, a row that passed can fail later. */
const LOOKS_BEYOND_ROW = /^(select|table|now|age|current_\w+|localtime(stamp)?|\w+_timestamp|'(now|today|yesterday)')$/;

/** If the rows before have all passed one of these and the batch's do too, so does the table that they make. */
export function screenableChecks(model: Model, entries: readonly Entry[]): Check[] {
  const { kind, checks, preStatements, postStatements } = model.definition;
  const altersRows = preStatements.length + postStatements.length > 0 || ('whenMatched' in kind && kind.whenMatched);
  if (!carriesState(model) || altersRows) return [];
  return checks.filter((check) => {
    const allowsNoBadRow = check.sieve !== undefined || (check.blocking && !check.errorIf);
    const hasHeld = entries.every((entry) => entry.checks.includes(checkId(model, check)));
    return check.source === undefined && allowsNoBadRow && hasHeld && (isOfRow(check, model) || isOfKey(check, model));
  });
}

function isOfRow({ test }: Check, model: Model): boolean {
  if (test.type !== 'rows' || templatesOfTest(test).some(({ holes }) => holes.length > 0)) return false;
  const staged = stagedColumns(model).map(({ name }) => name);
  // The model's own name may stand for the whole row.
  const absent = [model.definition.table, ...storedColumns(model).map(({ name }) => name)].filter(
    (name) => !staged.includes(name),
  );
  return tokenize(test.failsWhen)
    .map(({ text }) => foldIdentifier(text))
    .every((word) => !LOOKS_BEYOND_ROW.test(word) && !absent.includes(word));
}

/** A merge never repeats its own key. */
function isOfKey({ test }: Check, { definition: { kind } }: Model): boolean {
  if (test.type !== 'unique' || test.where.text !== '(TRUE)' || kind.name !== 'INCREMENTAL_BY_UNIQUE_KEY') return false;
  const keys = kind.keys.map(({ text }) => foldIdentifier(text));
  return test.columns?.length === keys.length && keys.every((key) => test.columns?.includes(key));
}
