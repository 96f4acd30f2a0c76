import { ProjectError, type Place, type Problem } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import type { RowDifference } from './differences.ts';

/** An output that is not as expected. */
export interface Mismatch extends Problem {
  /** Null for the whole query. */
  readonly cte: string | null;
  readonly columns: readonly Column[];
  /** The first hundred. */
  readonly rows: readonly RowDifference[];
  readonly rowsLeftOut: number;
}

export interface TestResult extends Place {
  readonly name: string;
  readonly model?: string;
  readonly description?: string;
  /** `failed` gave other rows than expected; `error` could not run. */
  readonly status: 'passed' | 'failed' | 'error';
  readonly milliseconds: number;
  readonly mismatches: readonly Mismatch[];
  readonly problems: readonly Problem[];
}

export interface TestReport {
  readonly passed: number;
  readonly failed: number;
  readonly errors: number;
  readonly tests: readonly TestResult[];
}

/** What stops a plan. */
export class TestsFailed extends ProjectError {
  override name = 'TestsFailed';

  constructor(readonly report: TestReport) {
    super(
      report.tests.flatMap(({ name, mismatches, problems }) =>
        [...mismatches, ...problems].map(({ file, line, message, hint }) => ({
          file,
          line,
          message: `${name}: ${message}`,
          hint,
        })),
      ),
    );
  }
}
