import { toOdcs, type OdcsDocument } from '../contracts/odcs.ts';
import { contractsIn, type ContractSummary } from '../contracts/summary.ts';
import { measureSlas, recordSlas, subjectsOf, type SlaResult } from '../contracts/watch.ts';
import { TidemarkError } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import { canonicalName } from '../sql/names.ts';
import { PRETENDED, readSlaHistory, type SlaPoint } from '../state/sla.ts';
import { toIso } from '../time/instant.ts';
import { readServed } from './deployed.ts';
import { compileProject } from './compile-project.ts';
import { newId } from './ids.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';

export interface ContractOptions {
  /** Default: prod. */
  readonly environment?: string;
  /** Models or sources. Default: all that have a contract. */
  readonly names?: readonly string[];
}

export interface ContractSource extends ContractOptions {
  /** Read the project's files in place of what the environment has. */
  readonly fromFiles?: boolean;
}

export interface SlaReport {
  /** What its evidence is kept under. */
  readonly run: string;
  readonly environment: string;
  readonly executionTime: string;
  readonly passed: boolean;
  readonly results: readonly SlaResult[];
}

const knownIn = ({ models }: Graph) => [...models, ...models.flatMap(({ definition }) => definition.sources)];

/** A name that promises nothing is an error, so that it does not pass for one that keeps its promises. */
function choose<T extends { readonly name: string }>(
  items: readonly T[],
  names: readonly string[] | undefined,
  graph: Graph,
  [what, where]: readonly [string, string],
): T[] {
  if (!names?.length) return [...items];
  return Array.from(new Set(names.map((written) => pick(knownIn(graph), written, where).name)), (name) => {
    const found = items.find((item) => item.name === name);
    if (!found) throw new TidemarkError(`${name} has no ${what} in ${where}.`);
    return found;
  });
}

/** What models and sources promise, and whether they keep their SLAs. None of it needs Temporal. */
export class Contracts {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** The contracts that an environment has deployed or, with `fromFiles`, those of the files. */
  async list({ environment, names, fromFiles }: ContractSource = {}): Promise<ContractSummary[]> {
    const name = this.#session.environment(environment);
    const { graph } = fromFiles ? await compileProject(this.#session, name, {}) : await this.deployed(name);
    return choose(contractsIn(graph), names, graph, ['contract', fromFiles ? 'this project' : name]);
  }

  /** Null if that model or source promises nothing. */
  async get(name: string, environment?: string): Promise<ContractSummary | null> {
    const where = this.#session.environment(environment);
    const { graph } = await this.deployed(where);
    const known = pick(knownIn(graph), name, where);
    return contractsIn(graph).find((contract) => contract.name === known.name) ?? null;
  }

  /** One document of the Open Data Contract Standard for each. */
  async export(options: ContractSource = {}): Promise<OdcsDocument[]> {
    return (await this.list(options)).map((contract) => toOdcs(contract, options.fromFiles ? 'proposed' : 'active'));
  }

  /** Measures the SLAs now, and keeps the evidence. A breach that is new notifies, unless the time is pretended. */
  async check(options: ContractOptions & Pick<TimeOptions, 'executionTime'> = {}): Promise<SlaReport> {
    const environment = this.#session.environment(options.environment);
    const { graph, now } = await this.deployed(environment);
    const { executionTime } = outlookOf(environment, { executionTime: options.executionTime }, now);
    const subjects = choose(subjectsOf(graph), options.names, graph, ['SLA', environment]);
    const database = await this.#session.database();
    const results = await measureSlas(database, graph, subjects, executionTime);
    const mode = executionTime === now ? 'asked' : 'pretended';
    const run = newId(mode === 'asked' ? 'sla' : PRETENDED);
    await recordSlas(database, graph, results, {
      run,
      environment,
      mode,
    });
    const passed = !results.some(({ isBreach }) => isBreach);
    return { run, environment, executionTime: toIso(executionTime), passed, results };
  }

  /** The latest recorded looks at a model's or a source's freshness and completeness, oldest first. */
  history(
    name: string,
    { environment, limit = 1000 }: { environment?: string; limit?: number } = {},
  ): Promise<SlaPoint[]> {
    const where = this.#session.environment(environment);
    return this.#session.read(async (tx, { id }) =>
      id === undefined ? [] : readSlaHistory(tx, where, canonicalName(name) ?? name, limit),
    );
  }

  private deployed(environment: string) {
    return this.#session.read(async (tx, state) => ({
      ...(await readServed(this.#session, tx, state, environment)),
      now: state.now,
    }));
  }
}
