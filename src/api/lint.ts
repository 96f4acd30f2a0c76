import { lintModels, type Finding } from '../lint/lint.ts';
import { testedModels } from '../unit-tests/discovery.ts';
import { compileProject } from './compile-project.ts';
import { selectIn } from './selection.ts';
import type { Session } from './session.ts';

export interface LintOptions {
  /** Selectors. Default: every model. */
  readonly selectModels?: readonly string[];
}

export interface LintResult {
  /** False if the config turns the linter off. Nothing is then checked. */
  readonly enabled: boolean;
  /** How many models were checked. */
  readonly models: number;
  readonly errors: number;
  readonly warnings: number;
  readonly findings: readonly Finding[];
}

/** Compiles the project, because the rules need the types that PostgreSQL gives to each column. */
export async function lintProject(session: Session, { selectModels }: LintOptions): Promise<LintResult> {
  const { project, graph } = await compileProject(session, session.environment(undefined), {});
  const { config, externalModels } = project;
  const models = selectIn(config.root, selectModels, graph) ?? graph.models;
  const findings = lintModels(models, graph, config.linter, {
    forPlan: false,
    externalModels,
    testedModels: testedModels(config),
  });
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const { enabled } = config.linter;
  return { enabled, models: enabled ? models.length : 0, errors, warnings: findings.length - errors, findings };
}
