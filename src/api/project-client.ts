import type { Change } from '../plan/plan.ts';
import type { CreateTestOptions } from '../unit-tests/create-test.ts';
import type { TestReport } from '../unit-tests/report.ts';
import { identityOf, type Identity } from './activity.ts';
import { readFileGraph, type AssetNode, type DagOptions } from './assets.ts';
import { evaluateModel, runQuery, type EvaluateOptions, type QueryResult } from './evaluate.ts';
import { createExternalModels, type ExternalModelsResult } from './external-models.ts';
import { diffFiles } from './file-diff.ts';
import { gatherInfo, type Info } from './info.ts';
import { traceLineage, type LineageGraph, type LineageOptions } from './lineage.ts';
import { lintProject, type LintOptions, type LintResult } from './lint.ts';
import { renderModel, type RenderOptions } from './render.ts';
import type { Session } from './session.ts';
import { testProject, writeTest, type TestOptions } from './unit-tests.ts';

/** The part of the client for writing models: it works on the project's files, before anything is deployed. */
export class ProjectClient {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** Which project this is, and who is acting. */
  get identity(): Identity {
    return identityOf(this.#session);
  }

  /** The `plan` section of the config. */
  get planDefaults(): { readonly autoApply: boolean; readonly showDiff: boolean } {
    const { auto_apply, no_diff } = this.#session.config.plan;
    return { autoApply: auto_apply, showDiff: !no_diff };
  }

  /** Loads the project and tries its connections. */
  info(): Promise<Info> {
    return gatherInfo(this.#session);
  }

  /** A model's SQL from the project's files, with its macros filled in. Default: for its latest interval. */
  render(model: string, options: RenderOptions = {}): Promise<string> {
    return renderModel(this.#session, model, options);
  }

  /** The rows of a model's query from the project's files, for the same interval as `render`. It writes nothing. */
  evaluate(model: string, options: EvaluateOptions = {}): Promise<QueryResult> {
    return evaluateModel(this.#session, model, options);
  }

  /** Runs SQL on the warehouse in one transaction, and gives the last statement's rows. */
  query(sql: string): Promise<QueryResult> {
    return runQuery(this.#session, sql);
  }

  /** How the project's files differ from an environment. It writes nothing and needs no Temporal. */
  diff(environment?: string): Promise<Change[]> {
    return diffFiles(this.#session, this.#session.environment(environment));
  }

  /** The models in the project's files, parents before children, after the sources that they read. It needs no server. */
  dag(options: DagOptions = {}): Promise<AssetNode[]> {
    return readFileGraph(this.#session, options);
  }

  /** What a model, source or column comes from and what comes from it, by the project's files. It writes nothing. */
  lineage(target: string, options: LineageOptions = {}): Promise<LineageGraph> {
    return traceLineage(this.#session, target, options);
  }

  /** Looks for mistakes in the project's models. It writes nothing and needs no Temporal. */
  lint(options: LintOptions = {}): Promise<LintResult> {
    return lintProject(this.#session, options);
  }

  /** Runs unit tests in transactions that are rolled back. One that fails is in the report, and throws nothing. */
  test(options: TestOptions = {}): Promise<TestReport> {
    return testProject(this.#session, options);
  }

  /** Writes a unit test from rows of the warehouse and what the model makes of them. Gives the file's name. */
  createTest(model: string, options: CreateTestOptions = {}): Promise<string> {
    return writeTest(this.#session, model, options);
  }

  /** Writes the columns of every source to external_models.yaml. */
  createExternalModels(): Promise<ExternalModelsResult> {
    return createExternalModels(this.#session);
  }
}
