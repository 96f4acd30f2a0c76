import type { Place } from '../errors.ts';
import type { Template } from '../sql/template.ts';

/** What a check looks for, in a form that lets several share one scan. */
export type Test =
  | { readonly type: 'rows'; readonly failsWhen: Template }
  | { readonly type: 'count'; readonly where: Template; readonly mustExceed: number }
  | {
      readonly type: 'unique';
      readonly keys: readonly Template[];
      readonly where: Template;
      /** Present when the keys are plain columns, which an index can serve. */
      readonly columns?: readonly string[];
    }
  | { readonly type: 'query'; readonly query: Template };

export interface Check extends Place {
  /** The audit with what it is about: `not_null(id)`. */
  readonly label: string;
  readonly blocking: boolean;
  readonly test: Test;
  /** Of what it tests and whether it blocks, whatever the layout. */
  readonly digest: string;
}

export function templatesOfTest(test: Test): Template[] {
  switch (test.type) {
    case 'rows':
      return [test.failsWhen];
    case 'count':
      return [test.where];
    case 'unique':
      return [...test.keys, test.where];
    case 'query':
      return [test.query];
  }
}
