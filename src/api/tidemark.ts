import type { DiffReport } from '../diff/result.ts';
import { Problems, required, TidemarkError } from '../errors.ts';
import type { JanitorReport } from '../janitor/report.ts';
import { waitUntil } from '../local/processes.ts';
import type { Change, PlanSummary } from '../plan/plan.ts';
import { readConfig, type ProjectLocation } from '../project/config.ts';
import { loadProject } from '../project/load.ts';
import { listEnvironments, listPromotions, type EnvironmentSummary, type Promotion } from '../state/environments.ts';
import { listJobs, readJob, type JobRecord } from '../state/jobs.ts';
import type { Materialization } from '../state/materializations.ts';
import type { CreateTestOptions } from '../unit-tests/create-test.ts';
import type { TestReport } from '../unit-tests/report.ts';
import type { ReconcileReport } from '../reconcile/report.ts';
import type { ReconcileOptions } from './reconcile.ts';
import type { QuarantineList } from '../state/dead-letters.ts';
import type { EvidenceRecord } from '../state/evidence.ts';
import {
  listCodeAssets,
  listMaterializations,
  type CodeAssetSummary,
  type MaterializationOptions,
} from './code-assets.ts';
import { auditEnvironment, type AuditOptions, type AuditReport } from './audit.ts';
import { Contracts } from './contracts.ts';
import { evaluateModel, type EvaluateOptions } from './evaluate.ts';
import { streamEvidence, type EvidenceOptions } from './evidence.ts';
import { identityOf, readActivity, type Activity, type ActivityOptions, type Identity } from './activity.ts';
import { readAsset, type Asset, type AssetDetailOptions } from './asset.ts';
import { listAssets, type AssetOptions, type AssetSummary } from './assets.ts';
import {
  readFeedDay,
  readQualityBoard,
  type FeedDay,
  type QualityBoard,
  type QualityOptions,
} from './quality-board.ts';
import { diffFiles } from './file-diff.ts';
import { gatherInfo, type Info } from './info.ts';
import {
  createExternalModels,
  findGaps,
  physicalName,
  renderModel,
  runQuery,
  type ExternalModelsResult,
  type GapOptions,
  type ModelGaps,
  type QueryResult,
  type RenderOptions,
} from './inspect.ts';
import { invalidate, runJanitor, type InvalidateOptions, type JanitorOptions } from './janitor.ts';
import { JobHandle } from './job-handle.ts';
import { traceLineage, type LineageGraph, type LineageOptions } from './lineage.ts';
import { lintProject, type LintOptions, type LintResult } from './lint.ts';
import { draftPlan, type Draft, type PlanOptions, type RevertOptions } from './planner.ts';
import { draftReplay, listQuarantine, type QuarantineOptions, type ReplayOptions } from './quarantine.ts';
import { ScheduleControl } from './schedules.ts';
import { SensorControl } from './sensors.ts';
import { noSuchEnvironment, Session } from './session.ts';
import { submitPlan, submitRun, type ApplyOptions, type RunOptions } from './submit.ts';
import { listVersions, type ModelVersion } from './versions.ts';
import { testProject, writeTest, type TestOptions } from './unit-tests.ts';
import { tableDiff, type TableDiffOptions } from './table-diff.ts';

export interface ConnectOptions extends ProjectLocation {
  /** Told when a local service is being installed or started. */
  readonly onNotice?: (message: string) => void;
}

/** Plain data. Applying it runs the definitions as they were when it was made, whatever the files say since. */
export type Plan = PlanSummary;

export interface LocalServices {
  /** With its password, for psql and loaders. Null when the warehouse is the user's own. */
  readonly databaseUrl: string | null;
  readonly temporalAddress: string;
  readonly temporalUiUrl: string | null;
  readonly taskQueue: string;
}

const WORKER_START_MILLIS = 30_000;

/** Opens a project. It connects to servers, or starts local ones, only when a call needs them. */
export async function connect(options: ConnectOptions = {}): Promise<Tidemark> {
  const problems = new Problems();
  const config = readConfig(options, problems);
  // This throws the config's problems together with the rest of the project's.
  if (!problems.isEmpty) await loadProject(options);
  return new Tidemark(new Session({ ...options, project: config.root }, config, options.onNotice));
}

/** A project and its warehouse. Where an environment is optional, the default is prod. */
export class Tidemark {
  readonly #session: Session;
  readonly #drafts = new WeakMap<Plan, Draft>();

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** The `plan` section of the config. */
  get planDefaults(): { readonly autoApply: boolean; readonly showDiff: boolean } {
    const { auto_apply, no_diff } = this.#session.config.plan;
    return { autoApply: auto_apply, showDiff: !no_diff };
  }

  /** Compares the project's files with an environment. It writes nothing and needs no Temporal. */
  async plan(environment?: string, options: PlanOptions = {}): Promise<Plan> {
    return this.#keep(await draftPlan(this.#session, this.#session.environment(environment), options));
  }

  /** A plan back to an earlier deployment. Its tables are still there, so only what has come due since is computed. */
  async revert(environment?: string, { to, ...options }: RevertOptions = {}): Promise<Plan> {
    return this.#keep(
      await draftPlan(this.#session, this.#session.environment(environment), options, { revertTo: to }),
    );
  }

  #keep(draft: Draft): Plan {
    this.#drafts.set(draft.summary, draft);
    return draft.summary;
  }

  /** Starts carrying out a plan, and returns at once. */
  async apply(plan: Plan, options: ApplyOptions = {}): Promise<JobHandle> {
    const draft = this.#drafts.get(plan);
    if (!draft) throw new TidemarkError('apply() takes the object that plan() of the same client returned.');
    return this.job(await submitPlan(this.#session, draft, options));
  }

  /** Starts filling the gaps of an environment with its deployed definitions, and returns at once. */
  async run(environment?: string, options: RunOptions = {}): Promise<JobHandle> {
    return this.job(await submitRun(this.#session, this.#session.environment(environment), options));
  }

  /** A plan or run, by its id or its workflow's. */
  job(id: string): Promise<JobHandle> {
    const jobId = id.replace(/-.*/s, '');
    return this.#session.read(async (tx, state) => {
      if (state.id === undefined || !(await readJob(tx, jobId)))
        throw new TidemarkError(`There is no plan or run ${id}; \`tidemark status\` lists them.`);
      return new JobHandle(this.#session, jobId, required(state.id, 'warehouse id'));
    });
  }

  /** Every plan and run that is open, and the latest others, newest first. */
  jobs({ limit = 10 } = {}): Promise<JobRecord[]> {
    return this.#session.read(async (tx, { id }) => (id === undefined ? [] : listJobs(tx, limit)));
  }

  /** Every environment, prod first, with its latest promotion and when it expires. */
  environments(): Promise<EnvironmentSummary[]> {
    return this.#session.read(async (tx, { id }) =>
      id === undefined ? [] : listEnvironments(tx, this.#session.retention),
    );
  }

  /** Which project this is, and who is acting. */
  get identity(): Identity {
    return identityOf(this.#session);
  }

  /** An environment's models with their health, and the sources that they read. It needs no Temporal. */
  assets(environment?: string, options: AssetOptions = {}): Promise<AssetSummary[]> {
    return listAssets(this.#session, this.#session.environment(environment), options);
  }

  /** One deployed model or source, with its columns, eras, intervals and latest batches. It needs no Temporal. */
  asset(name: string, environment?: string, options: AssetDetailOptions = {}): Promise<Asset> {
    return readAsset(this.#session, name, this.#session.environment(environment), options);
  }

  /** Plans and runs with their totals, and schedules, each with its page in the Temporal UI. It needs no Temporal. */
  activity(options: ActivityOptions = {}): Promise<Activity> {
    return readActivity(this.#session, options);
  }

  /** How each feed's checks stand for each day, with the trends of breaks, variance, quarantine and freshness. */
  quality(environment?: string, options: QualityOptions = {}): Promise<QualityBoard> {
    return readQualityBoard(this.#session, this.#session.environment(environment), options);
  }

  /** The evidence and the rows behind one feed's status on one day. */
  qualityOf(feed: string, day: string, environment?: string): Promise<FeedDay> {
    return readFeedDay(this.#session, feed, day, this.#session.environment(environment));
  }

  /** The Temporal Schedules that run environments by their models' crons. */
  get schedules(): ScheduleControl {
    return new ScheduleControl(this.#session);
  }

  /** What models and sources promise, and whether they keep their SLAs. */
  get contracts(): Contracts {
    return new Contracts(this.#session);
  }

  /** Lists, ticks and resets an environment's sensors. */
  get sensors(): SensorControl {
    return new SensorControl(this.#session);
  }

  /** An environment's TypeScript assets, with their groups, owners, tags and last materialisations. */
  codeAssets(environment?: string): Promise<CodeAssetSummary[]> {
    return listCodeAssets(this.#session, this.#session.environment(environment));
  }

  /** The calls of an asset, newest first, with the metadata and logs of each. */
  materializations(asset: string, options: MaterializationOptions = {}): Promise<Materialization[]> {
    return listMaterializations(this.#session, asset, options);
  }

  /** Removes expired environments, and the tables and records that nothing uses. It waits for the end. */
  janitor(options: JanitorOptions = {}): Promise<JanitorReport> {
    return runJanitor(this.#session, options);
  }

  /** Makes an environment expire now. The janitor's next pass deletes it, unless `sync` does so at once. */
  invalidate(environment: string, options: InvalidateOptions = {}): Promise<void> {
    return invalidate(this.#session, this.#session.environment(environment), options);
  }

  /** An environment's promotions, newest first, with who asked for each and who approved it. */
  async history(environment?: string, { limit = 50 } = {}): Promise<Promotion[]> {
    const name = this.#session.environment(environment);
    const promotions = await this.#session.read(async (tx, { id }) =>
      id === undefined ? [] : listPromotions(tx, name, limit),
    );
    if (promotions.length === 0) throw noSuchEnvironment(name);
    return promotions;
  }

  /** A model's versions with their from and to dates, oldest first. Without a model, those of all that have eras. */
  versions(model?: string, environment?: string): Promise<ModelVersion[]> {
    return listVersions(this.#session, this.#session.environment(environment), model);
  }

  /** A model's SQL from the project's files, with its macros filled in. Default: for its latest interval. */
  render(model: string, options: RenderOptions = {}): Promise<string> {
    return renderModel(this.#session, model, options);
  }

  /** The rows of a model's query from the project's files, for the same interval as `render`. It writes nothing. */
  evaluate(model: string, options: EvaluateOptions = {}): Promise<QueryResult> {
    return evaluateModel(this.#session, model, options);
  }

  /** How the project's files differ from an environment. It writes nothing and needs no Temporal. */
  diff(environment?: string): Promise<Change[]> {
    return diffFiles(this.#session, this.#session.environment(environment));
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

  /** Compares data. A side is an environment, a waiting plan's id, a table or `connection|table`. It writes nothing. */
  tableDiff(source: string, target: string, options: TableDiffOptions = {}): Promise<DiffReport> {
    return tableDiff(this.#session, { source, target }, options);
  }

  /** Runs the audits in the project's files on the rows that an environment has. It needs no Temporal. */
  audit(environment?: string, options: AuditOptions = {}): Promise<AuditReport> {
    return auditEnvironment(this.#session, this.#session.environment(environment), options);
  }

  /** Compares one model, or all, with its system of record. It needs no Temporal. */
  async reconcile(model?: string, options: ReconcileOptions = {}): Promise<ReconcileReport> {
    return (await import('./reconcile.ts')).reconcileEnvironment(this.#session, model, options);
  }

  /** The rows that audits have held back, of one model or of all. */
  quarantined(model?: string, options: QuarantineOptions = {}): Promise<QuarantineList> {
    return listQuarantine(this.#session, model, options);
  }

  /** A plan that computes again the intervals in which a model has rows in quarantine. */
  async replay(model: string, options: ReplayOptions = {}): Promise<Plan> {
    return this.#keep(await draftReplay(this.#session, model, options));
  }

  /** The result of every check, oldest first. */
  evidence(options: EvidenceOptions = {}): AsyncIterable<EvidenceRecord> {
    return streamEvidence(this.#session, options);
  }

  /** Runs SQL on the warehouse in one transaction, and gives the last statement's rows. */
  query(sql: string): Promise<QueryResult> {
    return runQuery(this.#session, sql);
  }

  /** The table or view behind a model. */
  tableName(model: string, environment?: string): Promise<string> {
    return physicalName(this.#session, model, this.#session.environment(environment));
  }

  /** For each table of an environment, the intervals that are due and not done. */
  checkIntervals(environment?: string, options: GapOptions = {}): Promise<ModelGaps[]> {
    return findGaps(this.#session, this.#session.environment(environment), options);
  }

  /** Writes the columns of every source to external_models.yaml. */
  createExternalModels(): Promise<ExternalModelsResult> {
    return createExternalModels(this.#session);
  }

  /** Loads the project and tries its connections. */
  info(): Promise<Info> {
    return gatherInfo(this.#session);
  }

  /** Starts the local services that the project needs, and waits until they are ready. */
  async up(): Promise<LocalServices> {
    const session = this.#session;
    const workflows = await session.workflows();
    const { address, uiUrl = null, isLocal } = workflows.server;
    if (isLocal && !(await waitUntil(() => workflows.hasPoller(), WORKER_START_MILLIS))) {
      throw new TidemarkError(`The worker did not start; its log is in ${session.services.folder}.`);
    }
    const databaseUrl = session.hasLocalDatabase ? ((await session.connection()).url ?? null) : null;
    return { databaseUrl, temporalAddress: address, temporalUiUrl: uiUrl, taskQueue: workflows.taskQueue };
  }

  /** Stops the local services. Their data stays, and open plans go on when they start again. */
  async down(): Promise<string[]> {
    await this.#session.close();
    return this.#session.services.stopAll();
  }

  /** Closes this client's connections. Local services and running work go on. */
  close(): Promise<void> {
    return this.#session.close();
  }
}
