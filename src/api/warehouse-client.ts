import type { DiffReport } from '../diff/result.ts';
import type { ReconcileReport } from '../reconcile/report.ts';
import type { QuarantineList } from '../state/dead-letters.ts';
import { listEnvironments, listPromotions, type EnvironmentSummary, type Promotion } from '../state/environments.ts';
import type { EvidenceRecord } from '../state/evidence.ts';
import { listJobs, type JobRecord } from '../state/jobs.ts';
import type { Materialization } from '../state/materializations.ts';
import { readActivity, type Activity, type ActivityOptions } from './activity.ts';
import { readAsset, type Asset, type AssetDetailOptions } from './asset.ts';
import { listAssets, type AssetOptions, type AssetSummary } from './assets.ts';
import { auditEnvironment, type AuditOptions, type AuditReport } from './audit.ts';
import {
  listCodeAssets,
  listMaterializations,
  type CodeAssetSummary,
  type MaterializationOptions,
} from './code-assets.ts';
import { Contracts } from './contracts.ts';
import { streamEvidence, type EvidenceOptions } from './evidence.ts';
import { findGaps, type GapOptions, type ModelGaps } from './gaps.ts';
import { ProjectClient } from './project-client.ts';
import {
  readFeedDay,
  readQualityBoard,
  type FeedDay,
  type QualityBoard,
  type QualityOptions,
} from './quality-board.ts';
import { listQuarantine, type QuarantineOptions } from './quarantine.ts';
import type { ReconcileOptions } from './reconcile.ts';
import { noSuchEnvironment, type Session } from './session.ts';
import { tableDiff, type TableDiffOptions } from './table-diff.ts';
import { listVersions, physicalName, type ModelVersion } from './versions.ts';

/** The part of the client that looks at what is deployed, and checks it. None of it needs Temporal. */
export class WarehouseClient extends ProjectClient {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    super(session);
    this.#session = session;
  }

  /** Every environment, prod first, with its latest promotion and when it expires. */
  environments(): Promise<EnvironmentSummary[]> {
    return this.#session.read(async (tx, { id }) =>
      id === undefined ? [] : listEnvironments(tx, this.#session.retention),
    );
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

  /** Every plan and run that is open, and the latest others, newest first. */
  jobs({ limit = 10 } = {}): Promise<JobRecord[]> {
    return this.#session.read(async (tx, { id }) => (id === undefined ? [] : listJobs(tx, limit)));
  }

  /** Plans and runs with their totals, and schedules, each with its page in the Temporal UI. */
  activity(options: ActivityOptions = {}): Promise<Activity> {
    return readActivity(this.#session, options);
  }

  /** An environment's models with their health, and the sources that they read. */
  assets(environment?: string, options: AssetOptions = {}): Promise<AssetSummary[]> {
    return listAssets(this.#session, this.#session.environment(environment), options);
  }

  /** One deployed model or source, with its columns, eras, intervals and latest batches. */
  asset(name: string, environment?: string, options: AssetDetailOptions = {}): Promise<Asset> {
    return readAsset(this.#session, name, this.#session.environment(environment), options);
  }

  /** An environment's TypeScript assets, with their groups, owners, tags and last materialisations. */
  codeAssets(environment?: string): Promise<CodeAssetSummary[]> {
    return listCodeAssets(this.#session, this.#session.environment(environment));
  }

  /** The calls of an asset, newest first, with the metadata and logs of each. */
  materializations(asset: string, options: MaterializationOptions = {}): Promise<Materialization[]> {
    return listMaterializations(this.#session, asset, options);
  }

  /** The table or view behind a model. */
  tableName(model: string, environment?: string): Promise<string> {
    return physicalName(this.#session, model, this.#session.environment(environment));
  }

  /** For each table of an environment, the intervals that are due and not done. */
  checkIntervals(environment?: string, options: GapOptions = {}): Promise<ModelGaps[]> {
    return findGaps(this.#session, this.#session.environment(environment), options);
  }

  /** Compares data. A side is an environment, a waiting plan's id, a table or `connection|table`. It writes nothing. */
  tableDiff(source: string, target: string, options: TableDiffOptions = {}): Promise<DiffReport> {
    return tableDiff(this.#session, { source, target }, options);
  }

  /** Runs the audits in the project's files on the rows that an environment has. */
  audit(environment?: string, options: AuditOptions = {}): Promise<AuditReport> {
    return auditEnvironment(this.#session, this.#session.environment(environment), options);
  }

  /** Compares one model, or all, with its system of record. */
  async reconcile(model?: string, options: ReconcileOptions = {}): Promise<ReconcileReport> {
    return (await import('./reconcile.ts')).reconcileEnvironment(this.#session, model, options);
  }

  /** What models and sources promise, and whether they keep their SLAs. */
  get contracts(): Contracts {
    return new Contracts(this.#session);
  }

  /** The rows that audits have held back, of one model or of all. */
  quarantined(model?: string, options: QuarantineOptions = {}): Promise<QuarantineList> {
    return listQuarantine(this.#session, model, options);
  }

  /** The result of every check, oldest first. */
  evidence(options: EvidenceOptions = {}): AsyncIterable<EvidenceRecord> {
    return streamEvidence(this.#session, options);
  }

  /** How each feed's checks stand for each day, with the trends of breaks, variance, quarantine and freshness. */
  quality(environment?: string, options: QualityOptions = {}): Promise<QualityBoard> {
    return readQualityBoard(this.#session, this.#session.environment(environment), options);
  }

  /** The evidence and the rows behind one feed's status on one day. */
  qualityOf(feed: string, day: string, environment?: string): Promise<FeedDay> {
    return readFeedDay(this.#session, feed, day, this.#session.environment(environment));
  }
}
