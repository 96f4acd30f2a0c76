import { Problems } from '../errors.ts';
import { placeOfKey, type Definition } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { referenceName } from '../sql/bind.ts';
import { Query } from './query.ts';
import type { Fault, Rule } from './rule.ts';
import { ALL, ruleName, RULES, unknownRuleRemedy } from './rules/index.ts';

export type Severity = 'error' | 'warning';

export interface Finding extends Fault {
  readonly rule: string;
  readonly severity: Severity;
  readonly model: string;
}

/** The config's `linter`. Each list holds names as `ruleName` gives them. */
export interface LintSettings {
  readonly enabled: boolean;
  readonly rules: readonly string[];
  readonly warn_rules: readonly string[];
  readonly ignored_rules: readonly string[];
}

export interface LintContext {
  /** Leave out the advice that the config did not ask for. */
  readonly forPlan: boolean;
  readonly externalModels: readonly { readonly name: string }[];
  /** Called only if a rule needs it, since it reads every test. */
  readonly testedModels: () => ReadonlySet<string>;
}

/** Findings by file and line. Throws a ProjectError if a model ignores a rule that does not exist. */
export function lintModels(
  models: readonly Model[],
  graph: Graph,
  settings: LintSettings,
  context: LintContext,
): Finding[] {
  if (!settings.enabled) return [];
  const problems = new Problems();
  const externalModels = new Set(context.externalModels.map(({ name }) => name));
  const findings = models.flatMap((model) => {
    const { definition } = model;
    if (definition.isAudit) return [];
    const ignored = new Set([...settings.ignored_rules, ...rulesIgnoredBy(definition, problems)]);
    let query: Query | undefined;
    const subject = { ...context, definition, externalModels, query: () => (query ??= analyse(model, graph)) };
    return RULES.flatMap((rule): Finding[] => {
      const severity = severityOf(rule, settings, context.forPlan);
      if (!severity || !rule.check || ignored.has(ALL) || ignored.has(rule.name)) return [];
      return rule.check(subject).map((fault) => ({ rule: rule.name, severity, model: model.name, ...fault }));
    });
  });
  problems.throwIfAny();
  // An expression that is repeated on one line, as in GROUP BY, is one thing to mend.
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
}

/** A rule that is named takes precedence over ALL. */
function severityOf({ name, byDefault }: Rule, settings: LintSettings, forPlan: boolean): Severity | undefined {
  for (const mention of [name, ALL]) {
    if (settings.rules.includes(mention)) return 'error';
    if (settings.warn_rules.includes(mention)) return 'warning';
  }
  return byDefault === 'everywhere' || (byDefault === 'outside plans' && !forPlan) ? 'warning' : undefined;
}

function rulesIgnoredBy(definition: Definition, problems: Problems): string[] {
  return definition.metadata.ignoredRules.flatMap((written) => {
    const name = ruleName(written);
    if (name === undefined)
      problems.add(placeOfKey(definition, 'ignored_rules'), `there is no rule ${written}`, unknownRuleRemedy(written));
    return name ?? [];
  });
}

function analyse({ definition, version }: Model, graph: Graph): Query | undefined {
  const sources = new Map(version.surroundings.sources);
  return (
    definition.query &&
    new Query(definition.query, (reference) => {
      const name = referenceName(reference, (candidate) => graph.find(candidate) !== undefined);
      const parent = graph.find(name);
      return {
        columns: parent?.version.columns ?? sources.get(name) ?? [],
        grains: parent?.definition.metadata.grains ?? [],
      };
    })
  );
}
