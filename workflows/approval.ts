import { ApplicationFailure, condition, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import type { Decision } from '../src/state/jobs.ts';

export interface Verdict extends Decision {
  readonly isApproved: boolean;
}

const MAX_TEXT = 2000;

/** A person may send anything from the Temporal UI, or nothing. A bare string is a comment. */
function readDecision(payload: unknown): Decision {
  const fields = (typeof payload === 'object' && payload !== null ? payload : { comment: payload }) as Record<
    string,
    unknown
  >;
  const text = (value: unknown) =>
    typeof value === 'string' && value !== '' ? value.replaceAll('\0', '').slice(0, MAX_TEXT) : undefined;
  return { by: text(fields.by ?? fields.approver ?? fields.user), comment: text(fields.comment) };
}

/** Takes `approve` and `reject` as signals and as updates. One that comes early is kept. */
export class Approval {
  verdict?: Verdict;
  #isClosed = false;

  constructor(carried: Verdict | undefined, onRejection: () => void) {
    this.verdict = carried;
    for (const isApproved of [true, false]) {
      const name = isApproved ? 'approve' : 'reject';
      const description = `${isApproved ? 'Promote this plan once its checks pass' : 'End this plan without promoting it'}. Optional input: {"by": "name", "comment": "text"}`;
      const decide = (payload?: unknown): undefined => {
        if (this.objection(isApproved)) return;
        this.verdict = { isApproved, ...readDecision(payload) };
        if (!isApproved) onRejection();
      };
      const validator: (payload?: unknown) => void = () => {
        const objection = this.objection(isApproved);
        if (objection) throw ApplicationFailure.nonRetryable(objection);
      };
      setHandler(defineSignal<[unknown?]>(name), decide, { description });
      setHandler(defineUpdate<undefined, [unknown?]>(name), decide, {
        description,
        validator,
      });
    }
  }

  /** Gives false if nobody decided in time. */
  wait(timeout: number): Promise<boolean> {
    return condition(() => this.verdict !== undefined, timeout, {
      summary: 'Waiting for approval: More Actions > Send a Signal > approve',
    });
  }

  close(): void {
    this.#isClosed = true;
  }

  /** Until the promotion begins, a rejection overrides an approval. */
  private objection(isApproved: boolean): string | undefined {
    if (this.#isClosed) return 'It is too late to decide on this plan.';
    if (this.verdict?.isApproved === false) return 'This plan has been rejected.';
    return this.verdict && isApproved ? 'This plan has already been approved.' : undefined;
  }
}
