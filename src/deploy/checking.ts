import { isGate, templatesOfTest, type Check } from '../model/check.ts';
import type { Graph } from '../model/graph.ts';
import { carriesState, isPartitioned, type Model } from '../model/model.ts';
import { explainCheck } from '../quality/explain.ts';
import { sieveRows, type Sieved } from '../quality/quarantine.ts';
import { ChecksFailed, hasFailed, type CheckResult } from '../quality/result.ts';
import { runChecks, type CheckRequest } from '../quality/run-checks.ts';
import type { CheckScope } from '../quality/scope.ts';
import type { Sql } from '../sql/text.ts';
import { recordEvidence } from '../state/evidence.ts';
import type { Span } from '../time/span.ts';
import { UTC } from '../time/zone.ts';
import { physical, setZone } from '../warehouse/relations.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import type { Batch } from '../warehouse/writers/writer.ts';
import { batchOf, type Bench } from './pieces.ts';

export interface SieveOptions {
  /** The table is so much larger than the batch that looking up its keys beats a scan. */
  readonly isSliver?: boolean;
  /** Other intervals are yet to be replaced, so a key that repeats may only have moved. */
  readonly hasStaleRows?: boolean;
}

/** The checks of one transaction. Each step throws if a blocking one fails, and otherwise gives its results. */
export class Inspection {
  readonly #results: CheckResult[] = [];
  readonly #written: Batch[] = [];
  /** By `keyOf`, for each check that has sieved: whether the rows that are left are sure to pass it. */
  readonly #isSettled = new Map<string, boolean>();
  readonly #sifted = new Map<Span, Sieved>();

  constructor(
    private readonly bench: Bench,
    private readonly graph: Graph,
  ) {}

  /** The statements that keep the results so far, to go with the transaction's last. */
  get evidence(): Sql[] {
    return recordEvidence(this.bench.job, this.#results);
  }

  /**
   * For a write that stages its rows: moves the bad ones to quarantine before they are merged. Those of `screened`
   * that the rest pass are settled.
   */
  sifter(model: Model, span: Span, screened: readonly Check[] = []): Batch['sift'] {
    const checks = model.definition.checks.filter(({ sieve }) => sieve);
    if (checks.length + screened.length === 0) return undefined;
    return async (stage) => {
      this.#written.push(batchOf(model, span, this.bench.job));
      const request = this.request(model, checks, span);
      // The write has set the model's zone.
      const staged = { ...request, scope: { ...request.scope, table: stage } };
      const sieved = checks.length > 0 ? await this.takeOut(model, staged) : { results: [], moved: 0 };
      this.#sifted.set(span, sieved);
      this.keep(sieved.results);

      const verdicts = await runChecks(this.bench.tx, { ...staged, checks: screened.filter(({ sieve }) => !sieve) });
      const passed = verdicts.filter(({ result }) => result.status === 'passed');
      this.keep(passed.map(({ result }) => result));
      for (const check of [...screened.filter(({ sieve }) => sieve), ...passed.map((verdict) => verdict.check)])
        this.#isSettled.set(keyOf(model, check), true);
    };
  }

  /** Follows each write: moves the batch's bad rows to quarantine, unless its `sifter` has. */
  async sieve(model: Model, span: Span, { isSliver, hasStaleRows }: SieveOptions = {}): Promise<Sieved> {
    const sifted = carriesState(model) && this.#sifted.get(span);
    // They never reached the table, so its count of rows is right as it is.
    if (sifted) return { ...sifted, moved: 0 };
    this.#written.push(batchOf(model, span, this.bench.job));
    const all = model.definition.checks.filter(({ sieve }) => sieve);
    if (all.length === 0) return { results: [], moved: 0 };

    const checks = all.filter(({ test }) => !(hasStaleRows && test.type === 'unique'));
    const sieved = await this.inZone(model, () => this.takeOut(model, this.request(model, checks, span, isSliver)));
    const isUntouched = sieved.results.every(({ status }) => status === 'passed');
    for (const check of checks) {
      const key = keyOf(model, check);
      this.#isSettled.set(key, this.#isSettled.get(key) !== false && (isUntouched || judgesRowsAlone(check, model)));
    }
    this.keep(sieved.results);
    return sieved;
  }

  /** A check that quarantines blocks here, unless its sieve has settled it. */
  async check(model: Model, checks: readonly Check[], span: Span, isSliver = false): Promise<CheckResult[]> {
    const open = checks.filter((check) => !this.#isSettled.get(keyOf(model, check)));
    if (open.length === 0) return [];
    const request = this.request(model, open, span, isSliver);
    const results = (await this.inZone(model, () => runChecks(this.bench.tx, request))).map(({ result }) => result);
    this.keep(results);
    return results;
  }

  /** These views will show the new rows the moment they commit. */
  async checkGates(gates: readonly Model[], span: Span): Promise<CheckResult[]> {
    const results: CheckResult[][] = [];
    for (const view of gates) results.push(await this.check(view, view.definition.checks.filter(isGate), span));
    return results.flat();
  }

  private takeOut(owner: Model, request: CheckRequest): Promise<Sieved> {
    return sieveRows(this.bench.tx, { ...request, jobId: this.bench.job.id, owner });
  }

  private keep(results: readonly CheckResult[]): void {
    for (const result of results) this.#results.push(result);
    if (results.some(hasFailed)) throw new ChecksFailed(this.#results);
  }

  private request(model: Model, checks: readonly Check[], span: Span, isSliver = false): CheckRequest {
    const { name, definition, version } = model;
    const own = isPartitioned(model) ? span : undefined;
    const scope: CheckScope = {
      model,
      graph: this.graph,
      isBatch: true,
      table: physical(version.relation),
      alias: definition.table,
      filter: timeFilter(model, span),
      spans: own && [own],
      asOf: own?.end,
      bindings: batchOf(model, span, this.bench.job).bindings,
      runner: this.bench.assets?.runner,
      connections: this.bench.connections,
      sliverOf: isSliver ? version.columns : undefined,
    };
    const explain: CheckRequest['explain'] = (check, status) => {
      const undone = status === 'warned' ? [] : this.#written;
      // No query gives the rows of a seed that was rolled back.
      const isLost = !definition.query && undone.some((batch) => batch.model === model);
      return isLost ? undefined : explainCheck(check, scope, this.graph, undone);
    };
    return { model: name, checks, scope, span: own, explain };
  }

  private async inZone<T>({ definition: { schedule } }: Model, work: () => Promise<T>): Promise<T> {
    if (schedule.zone === UTC) return work();
    await this.bench.tx.run(setZone(schedule.zone));
    const result = await work();
    await this.bench.tx.run(setZone(UTC));
    return result;
  }
}

const keyOf = ({ version }: Model, { digest }: Check) => `${version.relation} ${digest}`;

/** Otherwise, taking rows out can make others bad, as when they referred to those. */
function judgesRowsAlone({ test }: Check, { name }: Model): boolean {
  const holes = templatesOfTest(test).flatMap((template) => template.holes);
  return test.type === 'rows' && !holes.some((hole) => hole.type === 'model' && hole.model === name && !hole.isThis);
}
