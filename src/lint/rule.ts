import type { Place } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import type { Query } from './query.ts';

/** A model as a rule sees it. */
export interface Subject {
  readonly definition: Definition;
  /** Analysed on first use. A seed has none. */
  readonly query: () => Query | undefined;
  /** The sources that the project declares. */
  readonly externalModels: ReadonlySet<string>;
  /** The models that have a unit test. */
  readonly testedModels: () => ReadonlySet<string>;
}

export interface Fault extends Place {
  readonly message: string;
  readonly remedy: string;
}

export interface Rule {
  readonly name: string;
  /** SQLMesh's name for it, where that differs by more than case and underscores. */
  readonly alias?: string;
  /** Where it warns when the config does not mention it. */
  readonly byDefault: 'everywhere' | 'outside plans' | 'nowhere';
  /** Absent from a rule that is known only so that a config which names it loads. */
  readonly check?: (subject: Subject) => Fault[];
}
