import { weighContracts } from '../contracts/breaks.ts';
import { tryBeforeAll } from '../deploy/before-all.ts';
import { Problems, TidemarkError } from '../errors.ts';
import { lintModels, type Finding } from '../lint/lint.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter } from '../model/model.ts';
import { buildPlan } from '../plan/build-plan.ts';
import { findChanges } from '../plan/changes.ts';
import { weighChanges } from '../plan/consent.ts';
import type { Change, PlanSummary, PlanTarget } from '../plan/plan.ts';
import { checkPublicNames, modelsToPublish } from '../plan/publication.ts';
import type { Scope } from '../plan/scope.ts';
import { forwardedIn } from '../plan/settlement.ts';
import type { Project } from '../project/load.ts';
import { readLedgers } from '../state/ledgers.ts';
import { testedModels } from '../unit-tests/discovery.ts';
import type { Span } from '../time/span.ts';
import { readOwnRelations, type Source } from '../warehouse/catalog.ts';
import { lockTableWarning } from '../warehouse/view-locks.ts';
import { findViewChanges, planSwitches } from '../warehouse/view-switch.ts';
import { categorizeChanges, type CategoryOptions } from './categories.ts';
import { compileProject, type CompiledProject, type CompileOptions } from './compile-project.ts';
import { estimateBackfills } from './estimates.ts';
import { withRenderedDiffs } from './file-diff.ts';
import { restatementOf } from './restatement.ts';
import { selectIn } from './selection.ts';
import type { Session } from './session.ts';
import { testBeforePlan } from './unit-tests.ts';

export interface PlanOptions extends CompileOptions, CategoryOptions {
  /** Outside prod, make views for the models that are the same as in prod too. */
  readonly includeUnmodified?: boolean;
  /** Selectors. Only these models and their ancestors are filled. */
  readonly backfillModels?: readonly string[];
  /** Fill nothing. The views still switch. */
  readonly skipBackfill?: boolean;
  /** Mark the gaps as done without computing them. */
  readonly emptyBackfill?: boolean;
  /** Outside prod too, make each new table cover all that the one it replaces does. */
  readonly noGaps?: boolean;
  /** Also fill what is due in the models of prod that the changes do not touch. A time or an end implies it. */
  readonly run?: boolean;
  /** Selectors. These models may lose history: a column or a type forward-only, a closed era, or rows that the source has lost. */
  readonly allowDestructiveModels?: readonly string[];
  /** Selectors. These models may gain a column or a wider type forward-only, without a warning. */
  readonly allowAdditiveModels?: readonly string[];
  /** Selectors. These models may break the contract that they have in prod. */
  readonly allowContractBreaks?: readonly string[];
  /** Diff each model's SQL with its macros filled in, rather than its file. */
  readonly diffRendered?: boolean;
  readonly skipLinter?: boolean;
  /** Do not run the unit tests, which a plan with changes otherwise must pass. */
  readonly skipTests?: boolean;
  /**
   * Selectors, or names of sources. Their rows from `start` to `end` are computed again, with all that rests on them.
   * Such a plan uses the deployed definitions, and ignores edits to the files.
   */
  readonly restateModels?: readonly string[];
  /** @internal What a replay restates, in place of `start` and `end`. */
  readonly restateSpans?: readonly Span[];
}

export interface RevertOptions extends Pick<PlanOptions, 'executionTime' | 'allowDestructiveModels'> {
  /** The id of the plan whose deployment to go back to. Default: the latest whose models differ from today's. */
  readonly to?: string;
}

export interface Draft {
  readonly summary: PlanSummary;
  readonly target: PlanTarget;
  readonly project: Project;
}

/** Reads the project and the warehouse, and decides. It leaves nothing behind, and needs no Temporal. */
export async function draftPlan(
  session: Session,
  environment: string,
  options: PlanOptions,
  revert?: { readonly revertTo?: string },
): Promise<Draft> {
  const { restateModels = [] } = options;
  const origin = revert ?? (restateModels.length > 0 ? 'deployed' : 'files');
  const compiled = await compileProject(session, environment, options, origin);
  const { project, state, current, base, prod, sources } = compiled;
  const { config } = project;
  // What was deployed has been categorized and linted already.
  const { graph, changes: found } =
    origin === 'files'
      ? await categorizeChanges(compiled, options)
      : { graph: compiled.graph, changes: findChanges(base?.graph, compiled.graph) };
  const problems = new Problems();
  const namesOf = (selectors?: readonly string[]) =>
    new Set(selectIn(config.root, selectors, graph)?.map(({ name }) => name));
  const consent = {
    destructive: namesOf(options.allowDestructiveModels),
    additive: namesOf(options.allowAdditiveModels),
    reprocessed: compiled.reprocessed,
    isRevert: revert !== undefined,
  };
  const histories = revert && environment !== PROD ? [] : [prod?.graph, base?.graph];
  const shown = options.diffRendered ? withRenderedDiffs(found, base?.graph, graph, state.now) : found;
  const { changes, hazards } = weighChanges(shown, graph, histories, consent, problems);
  const mayBreak = prod && selectIn(config.root, options.allowContractBreaks, prod.graph);
  const isAllowed = (model: string) => origin !== 'files' || mayBreak?.some(({ name }) => name === model) === true;
  hazards.push(...weighContracts({ graph, prod: prod?.graph, base: base?.graph }, isAllowed, problems));
  const restatement =
    origin === 'deployed'
      ? { ...restatementOf(config.root, restateModels, graph, compiled.outlook), spans: options.restateSpans }
      : undefined;
  // The dates of a restatement say what was wrong; what follows from that may lie outside them.
  const outlook = restatement ? { ...compiled.outlook, start: undefined, end: undefined } : compiled.outlook;
  const scope = { ...scopeOf(compiled, graph, options), restatement };
  const includeUnmodified = options.includeUnmodified ?? config.plan.include_unmodified;
  const only = options.backfillModels?.length ? scope.backfill : undefined;
  const published = modelsToPublish(graph, environment, { prod, current, includeUnmodified, only });
  const deployment = {
    environment,
    graph,
    published,
    hooks: project.hooksFor?.(
      environment,
      Array.from(published, (name) => graph.get(name).definition),
    ),
    suffixTarget: config.environment_suffix_target,
    registerComments: config.connection.register_comments,
    isFloating: environment === PROD && origin === 'files' && forwardedIn(graph, prod?.graph).length > 0,
  };

  checkPublicNames(deployment, problems);
  const lint = options.skipLinter || origin !== 'files' ? [] : lintChanges(project, graph, changes, problems);
  problems.throwIfAny();
  await tryBeforeAll(await session.database(), deployment, prod);
  if (origin === 'files') await testBeforePlan(session, { project, graph, changes }, options);

  return (await session.database()).read(async (tx) => {
    const relations = await readOwnRelations(tx);
    const views = await findViewChanges(tx, current, deployment);
    // Only to be stopped now, before any work, by whatever would stop the promotion.
    await planSwitches(tx, views, deployment);
    const models = [...new Set([graph, current?.graph, base?.graph])].flatMap((known) => known?.nodes ?? []);
    const { summary, target } = buildPlan({
      ...{ deployment, current, base, changes, relations, views, outlook, scope, hazards },
      ledgers: state.id === undefined ? new Map() : await readLedgers(tx, models, relations),
      fillsAll: options.run === true || (!restatement && (options.executionTime ?? options.end) !== undefined),
      warnings: [...externalModelWarnings(project, sources), ...(await lockTableWarning(tx, views.length))],
    });
    const facts = { graph, deployed: base?.graph, relations, executionTime: outlook.executionTime };
    return {
      summary: { ...summary, backfills: await estimateBackfills(tx, summary.backfills, facts), lint },
      target,
      project,
    };
  });
}

function scopeOf({ project, prod, outlook }: CompiledProject, graph: Graph, options: PlanOptions): Scope {
  const { root } = project.config;
  if (options.skipBackfill && (options.emptyBackfill ?? options.backfillModels?.length)) {
    throw new TidemarkError(
      '--skip-backfill fills nothing, so it cannot go with --empty-backfill or --backfill-model.',
    );
  }
  if (options.restateModels?.length && (options.emptyBackfill ?? options.selectModels?.length)) {
    throw new TidemarkError(
      '--restate-model computes rows with the deployed definitions, so it cannot go with --empty-backfill or --select-model.',
    );
  }
  const chosen = selectIn(root, options.backfillModels, graph);
  const allowed = new Set(selectIn(root, options.allowDestructiveModels, graph));
  const histories = graph.models.flatMap((model) => {
    const [served, { relation, fingerprint }] = [prod?.graph.find(model.name)?.version, model.version];
    const isRebuiltAlike = served && served.relation !== relation && served.fingerprint.rows === fingerprint.rows;
    return isRebuiltAlike && isPartitioned(model) && !isRouter(model) && !served.eras && !allowed.has(model)
      ? [[model.name, served.relation] as const]
      : [];
  });
  return {
    backfill: options.skipBackfill ? [] : chosen && Array.from(graph.withAncestors(chosen), ({ name }) => name),
    isEmptyBackfill: options.emptyBackfill,
    hasNoGaps: options.noGaps === true || outlook.environment === PROD,
    histories: Object.fromEntries(histories),
  };
}

/** Errors stop the plan, and warnings go with it. */
function lintChanges(
  { config, externalModels }: Project,
  graph: Graph,
  changes: readonly Change[],
  problems: Problems,
): Finding[] {
  const models = changes.flatMap(({ model, change }) => (change === 'indirect' ? [] : (graph.find(model) ?? [])));
  const findings = lintModels(models, graph, config.linter, {
    forPlan: true,
    externalModels,
    testedModels: testedModels(config),
  });
  for (const finding of findings.filter(({ severity }) => severity === 'error')) {
    problems.add(finding, `${finding.message} [${finding.rule}]`, finding.remedy);
  }
  return findings;
}

function externalModelWarnings({ externalModels }: Project, sources: ReadonlyMap<string, Source>): string[] {
  return externalModels.flatMap(({ name, columns, file, line }) => {
    const actual = sources.get(name)?.columns.map((column) => column.name.toLowerCase());
    const absent = columns
      .filter((column) => actual?.includes(column.name.toLowerCase()) === false)
      .map((column) => column.name);
    return absent.length > 0
      ? [
          `${file}:${line}: ${name} has no column ${absent.join(', ')}. \`tidemark create_external_models\` writes what it has.`,
        ]
      : [];
  });
}
