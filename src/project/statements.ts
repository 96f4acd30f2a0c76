import { fail, type Place, type Problems } from '../errors.ts';
import { bindModels, type BoundStatement } from '../sql/bind.ts';
import { embedModels, type Subquery } from '../sql/embed.ts';
import { Phrase } from '../sql/phrase.ts';
import type { Template } from '../sql/template.ts';
import { isRangeMacro } from '../sql/time-macros.ts';
import { placeOfIndex, type Fragment } from '../sql/tokens.ts';
import { as, typeOf } from '../sql/tree.ts';
import { expandMacros, expandStatements, type MacroScope } from './macros.ts';

export interface SqlScope extends MacroScope {
  readonly isModel: (name: string) => boolean;
  /** The query of a model that is embedded. It may throw `Pending`. */
  readonly subqueryOf?: (name: string) => Subquery | undefined;
  /** The name of a model stands for its view in the environment, not for its table. */
  readonly namesViews?: boolean;
}

/** The statements of a model's or an audit's file. */
export function statementsIn(source: Fragment): Phrase[] {
  const whole = Phrase.of(source);
  // Outside a string, PostgreSQL has no use for a brace.
  const jinja = whole.tokens.findIndex(
    ({ text }, i) =>
      /^jinja_(query|statement)_begin$/i.test(text) ||
      (text === '{' && /^[{%#]$/.test(whole.tokens[i + 1]?.text ?? '')),
  );
  if (jinja >= 0)
    fail(
      whole.slice(jinja),
      'Jinja is not supported',
      'Write plain SQL, with @variables, @IF and @EACH for what varies, and name models without ref().',
    );
  return whole.statements();
}

/** Expands and parses what must be one statement. */
export function readStatement(phrase: Phrase, scope: SqlScope): BoundStatement {
  return bindStatement(expandMacros(phrase, scope), scope);
}

/** The same where a macro may give no statement, or several. */
export function readStatements(phrase: Phrase, scope: SqlScope): BoundStatement[] {
  return expandStatements(phrase, scope).map((expanded) => bindStatement(expanded, scope));
}

const WRITES_ROWS = /^(Insert|Update|Delete|Merge|Truncate|Copy|Select)Stmt$/;

/** Refuses what could not be part of a batch's transaction. */
function bindStatement(expanded: Template, scope: SqlScope): BoundStatement {
  const written = bindModels(expanded, scope.isModel);
  const statement = scope.subqueryOf ? embedModels(written, scope.subqueryOf, scope.isModel) : written;
  const { tree, template, references } = statement;
  if (typeOf(tree) === 'TransactionStmt' || as(tree, 'VacuumStmt')?.is_vacuumcmd || as(tree, 'IndexStmt')?.concurrent) {
    fail(
      expanded,
      'this statement cannot run inside the transaction of a batch',
      'Remove it. For an index, use the indexes key.',
    );
  }
  if (as(tree, 'CopyStmt') && !as(tree, 'CopyStmt')?.filename) {
    fail(expanded, 'COPY has no client to talk to here', 'Load files with a SEED model.');
  }
  if (isQuery(statement) && references.some(({ isRead }) => !isRead)) {
    fail(expanded, 'a query may only read', 'Move what it writes into a pre- or post-statement.');
  }
  for (const { isModel, isRead, name, index } of references) {
    if (!isModel || isRead) continue;
    if (scope.namesViews) {
      if (!WRITES_ROWS.test(typeOf(tree))) continue;
      const hint = 'Move it to a post-statement of that model, where audits see it.';
      fail(placeOfIndex(template, index), `this statement changes the rows of ${name}`, hint);
    }
    // Another model's table may be the one that prod serves.
    if (name !== scope.thisModel?.name) {
      fail(
        placeOfIndex(template, index),
        `this statement changes ${name}, which is another model`,
        `Move it to ${name}.`,
      );
    }
    if (typeOf(tree) === 'TruncateStmt') {
      fail(expanded, 'TRUNCATE would show readers an empty table', 'Remove it: each batch replaces its own rows.');
    }
  }
  return statement;
}

export function timeMacroUses(statements: readonly BoundStatement[]): (Place & { readonly macro: string })[] {
  return statements.flatMap(({ template }) =>
    template.holes.flatMap((hole) =>
      hole.type === 'time' ? { ...placeOfIndex(template, hole.start), macro: hole.macro } : [],
    ),
  );
}

/** For statements that belong to no batch, and so have no start and no end. */
export function refuseRangeMacros(
  statements: readonly BoundStatement[],
  where: string,
  problems: Problems,
  otherwise = '',
): void {
  for (const use of timeMacroUses(statements).filter(({ macro }) => isRangeMacro(macro)))
    problems.add(
      use,
      `@${use.macro} has no meaning in ${where}`,
      `Use ${otherwise}@execution_${use.macro.split('_')[1] ?? ''}.`,
    );
}

export function isQuery({ tree }: BoundStatement): boolean {
  return typeOf(tree) === 'SelectStmt';
}
