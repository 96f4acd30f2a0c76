import { Problems } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { publicName, type Hooks } from '../model/environment.ts';
import { displayName } from '../sql/names.ts';
import type { Config } from './config.ts';
import { readStatements, refuseRangeMacros, statementsIn, type SqlScope } from './statements.ts';

/** `before_all` and `after_all` for an environment that publishes these models. Nothing if the config has neither. */
export type HooksFor = (environment: string, published: readonly Definition[]) => Hooks | undefined;

export function hooksOf(config: Config, project: Pick<SqlScope, 'isModel' | 'library' | 'subqueryOf'>): HooksFor {
  return (environment, published) => {
    if (config.before_all.length + config.after_all.length === 0) return undefined;
    const problems = new Problems();
    const views = published.map((model) =>
      publicName(model, { environment, suffixTarget: config.environment_suffix_target }),
    );
    const read = (key: keyof Hooks) => {
      const variables = new Map([
        ...config.variables,
        ['gateway', config.gateway],
        ['runtime_stage', key],
        ['this_env', environment],
        ['schemas', [...new Set(views.map(({ schema }) => displayName(schema)))].sort()],
        ['views', views.map(({ schema, table }) => displayName(schema, table)).sort()],
      ]);
      const scope = { ...project, variables, locals: new Map(), namesViews: true };
      const phrases = problems.each(config[key].entries(), ([i, text]) =>
        statementsIn({ ...config.placeOf([key, i]), text }),
      );
      const statements = problems.each(phrases.flat(), (phrase) => readStatements(phrase, scope)).flat();
      refuseRangeMacros(statements, key, problems);
      return statements.map(({ template }) => template);
    };
    const hooks = { before_all: read('before_all'), after_all: read('after_all') };
    problems.throwIfAny();
    return hooks;
  };
}
