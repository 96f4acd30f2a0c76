import { z } from 'zod';
import { fail, type Place } from '../errors.ts';
import { canQuarantine, countsRows, type Severity, type Test, type Threshold } from '../model/check.ts';
import * as header from './header.ts';
import { keyed, reading } from './validate.ts';

/** `100`, `'2.5%'` or `0.025`, perhaps after `>` or `>=` as in dbt. `1.0` could be one row or all of them. */
export function parseThreshold(written: string): Threshold | undefined {
  const match = /^(>=?)?\s*(?=\.?\d)(\d{0,15})(?:\.(\d{1,9}))?\s*(%)?$/.exec(written.trim());
  if (!match) return undefined;
  const [, operator, whole = '', fraction = '', percent] = match;
  const [amount, isStrict] = [Number(whole + fraction), operator === '>'];
  if (!fraction && !percent) return { amount, isStrict };
  const per = 10 ** fraction.length * (percent ? 100 : 1);
  return amount < per || (percent && amount === per) ? { amount, per, isStrict } : undefined;
}

const threshold = header.text.transform(reading(parseThreshold, "a number of rows, or a share such as '5%'"));

/** The arguments that every audit takes. */
export const SeverityArguments = keyed({
  blocking: header.flag.optional(),
  on_failure: header.lowerText.pipe(z.enum(['block', 'warn', 'quarantine'])).optional(),
  warn_if: threshold.optional(),
  error_if: threshold.optional(),
});
export type SeverityArguments = z.output<typeof SeverityArguments>;

/** Refuses arguments that contradict each other, or that would have no effect on this test. */
export function severityOf(args: SeverityArguments, blocksByDefault: boolean, test: Test, place: Place): Severity {
  const { on_failure: action, warn_if: warnIf, error_if: errorIf } = args;
  const blocking = action ? action !== 'warn' : (args.blocking ?? blocksByDefault);
  if (blocking !== (args.blocking ?? blocking))
    fail(place, `blocking := ${String(args.blocking)} contradicts on_failure`, 'Remove blocking.');
  if ((warnIf ?? errorIf) && !countsRows(test))
    fail(place, 'this audit counts no bad rows, so it has no warn_if or error_if', 'Change its own bounds.');
  if (errorIf && !blocking)
    fail(place, 'error_if has no effect on an audit that only warns', "Remove it, or add on_failure := 'block'.");
  if (action === 'quarantine') {
    if (!canQuarantine(test)) {
      const hint = test.type === 'query' ? ' An audit of your own can, if it is a SELECT * of @this_model.' : '';
      fail(place, "this audit finds none of the model's rows, so it cannot quarantine", `Let it block or warn.${hint}`);
    }
    if (warnIf) fail(place, 'warn_if has no effect here, since every quarantined row is reported', 'Remove it.');
  } else if (warnIf && blocking && !errorIf) {
    fail(
      place,
      'warn_if has no effect on an audit that blocks at the first bad row',
      "Add error_if, or on_failure := 'warn'.",
    );
  }
  return { blocking, warnIf, errorIf };
}
