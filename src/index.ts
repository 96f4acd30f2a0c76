export type { AuditOptions, AuditReport } from './api/audit.ts';
export type { ContractOptions, Contracts, ContractSource, SlaReport } from './api/contracts.ts';
export type { EvaluateOptions, QueryResult } from './api/evaluate.ts';
export type { EvidenceOptions } from './api/evidence.ts';
export type { Activity, ActivityOptions, Identity } from './api/activity.ts';
export type { Asset, AssetColumn, AssetDefinition, AssetDetailOptions, IntervalRun } from './api/asset.ts';
export type { AssetContract } from './api/asset-contract.ts';
export type { AssetNode, AssetOptions, AssetSummary, DagOptions } from './api/assets.ts';
export type { CodeAssetSummary, MaterializationOptions } from './api/code-assets.ts';
export type { Health } from './api/health.ts';
export { checkProject, type CheckOptions, type Info, type ProjectInfo } from './api/info.ts';
export type { ExternalModelsResult } from './api/external-models.ts';
export type { GapOptions, ModelGaps } from './api/gaps.ts';
export type { RenderOptions } from './api/render.ts';
export type { LocalServices } from './api/services.ts';
export type { InvalidateOptions, JanitorOptions } from './api/janitor.ts';
export { JobFailed, type JobHandle, type WaitOptions } from './api/job-handle.ts';
export type { ReconcileOptions } from './api/reconcile.ts';
export type { KeyDifferences, KeyFault } from './reconcile/keys.ts';
export type { Break, BreakCause, BreakExplanation, BrokenMeasure, ReconcileReport } from './reconcile/report.ts';
export type { LineageEdge, LineageGraph, LineageNode, LineageOptions } from './api/lineage.ts';
export type { LintOptions, LintResult } from './api/lint.ts';
export type { TimeOptions } from './api/outlook.ts';
export type { PlanOptions, RevertOptions } from './api/planner.ts';
export type { QuarantineOptions, ReplayOptions } from './api/quarantine.ts';
export type { DayStatus, FeedDay, QualityBoard, QualityDay, QualityOptions } from './api/quality-board.ts';
export type { PauseOptions, ScheduleControl, ScheduleOwner, ScheduleSummary } from './api/schedules.ts';
export type { SensorControl, SensorOptions, SensorSummary } from './api/sensors.ts';
export type { JobStatus, ModelProgress } from './api/status.ts';
export type { ApplyOptions, RunOptions } from './api/submit.ts';
export type { TableDiffOptions } from './api/table-diff.ts';
export { connect, type ConnectOptions, type Plan, type Tidemark } from './api/tidemark.ts';
export type { ModelVersion } from './api/versions.ts';
export type { TestOptions } from './api/unit-tests.ts';
export type { OdcsDocument } from './contracts/odcs.ts';
export type { ContractColumn, ContractSummary } from './contracts/summary.ts';
export type { SlaResult } from './contracts/watch.ts';
export { column } from './assets/columns.ts';
export type { CodeContext, LogLine, Query, TextRow, TimeSpan } from './assets/context.ts';
export {
  daily,
  defineAsset,
  hourly,
  monthly,
  weekly,
  type AssetContext,
  type CodeAsset,
  type PartitionOptions,
  type Partitions,
} from './assets/define-asset.ts';
export { defineCheck, type CheckContext, type CheckOutcome, type CodeCheck } from './assets/define-check.ts';
export { defineResources, type ResourceContext, type Resources, type ResourcesOf } from './assets/define-resources.ts';
export { runAsset, type AssetRun, type RunAssetOptions } from './assets/run-asset.ts';
export type { ColumnStats, DiffReport, RowCounts, Sample, SchemaDiff, TableDiff } from './diff/result.ts';
export { ProjectError, TidemarkError, type Problem } from './errors.ts';
export type { JanitorReport, Kept, Removed } from './janitor/report.ts';
export type { Finding } from './lint/lint.ts';
export type { Category } from './model/categorization.ts';
export type { IntervalState } from './plan/interval-states.ts';
export type { Backfill, Change, ColumnChange, Estimate, Hazard } from './plan/plan.ts';
export { init } from './project/init.ts';
export {
  defineMacro,
  type Macro,
  type MacroArgument,
  type MacroCall,
  type MacroResult,
} from './project/macros/define-macro.ts';
export type { CheckResult, CheckStatus } from './quality/result.ts';
export {
  defineSensor,
  type RestateRequest,
  type RunRequest,
  type Sensor,
  type SensorContext,
  type SensorResult,
} from './sensors/define-sensor.ts';
export type { Difference } from './state/comparisons.ts';
export type { QuarantinedRow, QuarantineList } from './state/dead-letters.ts';
export type { EvidenceRecord } from './state/evidence.ts';
export type { AssetBatch, AssetFailure, JobTotals } from './state/asset-history.ts';
export type { EnvironmentSummary, Promotion } from './state/environments.ts';
export type { Decision, JobRecord, Phase } from './state/jobs.ts';
export type { CheckTally, DayEvidence } from './state/quality-days.ts';
export type { SlaPoint } from './state/sla.ts';
export type { Materialization } from './state/materializations.ts';
export type { CreateTestOptions } from './unit-tests/create-test.ts';
export type { RowDifference } from './unit-tests/differences.ts';
export { TestsFailed, type Mismatch, type TestReport, type TestResult } from './unit-tests/report.ts';
export { TidemarkPlugin, type PluginOptions } from './worker/plugin.ts';
