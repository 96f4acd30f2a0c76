import { branded } from './brand.ts';
import type { CodeContext, Query, TextRow, TimeSpan } from './context.ts';

/** What a check is called with. */
export interface CheckContext extends CodeContext {
  /** That of the batch. Undefined for a model that is replaced whole. */
  readonly interval: TimeSpan | undefined;
  /** Reads the model and the `deps`, in the batch's transaction. `@this_model` is only the batch's rows. */
  readonly query: Query;
}

/** The verdict of a check that takes one measurement. */
export interface CheckOutcome {
  readonly passed: boolean;
  readonly expected?: string | number | bigint | null;
  readonly actual?: string | number | bigint | null;
}

type Findings = CheckOutcome | Iterable<object> | AsyncIterable<object>;

export interface CodeCheck {
  /** Letters, digits and `_`. */
  readonly name: string;
  /** The SQL model or asset whose batches it checks. */
  readonly model: string;
  /** The other models and source tables that `query` may read. */
  readonly deps?: readonly string[];
  /** Default: `block`. Only a check with `row` can quarantine. */
  readonly onFailure?: 'block' | 'warn' | 'quarantine';
  /** A number of bad rows, or a share such as `'5%'`, as for an audit. */
  readonly warnIf?: number | string;
  readonly errorIf?: number | string;
  /** For one batch. Default: `10 minutes`. */
  readonly timeout?: string;
  /** Says whether one row of the batch is good. Give this or `run`. */
  readonly row?: (row: TextRow, context: CheckContext) => boolean | Promise<boolean>;
  /** Looks at the whole batch, and gives the bad rows or an outcome. */
  readonly run?: (context: CheckContext) => Findings | Promise<Findings>;
}

/**
 * Defines an audit in TypeScript. Export the result from a file under `audits/` or `models/`.
 *
 * @example
 * export default defineCheck({ name: 'valid_url', model: 'web.pages', row: ({ url }) => URL.canParse(url ?? '') });
 */
export function defineCheck(check: CodeCheck): CodeCheck {
  return branded('check', check);
}
