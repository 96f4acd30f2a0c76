import { fail } from '../errors.ts';
import { bindModels, type BoundStatement } from '../sql/bind.ts';
import { Phrase } from '../sql/phrase.ts';
import { placeOfIndex, type Fragment } from '../sql/tokens.ts';
import { as, typeOf } from '../sql/tree.ts';
import { expandMacros, type MacroScope } from './macros.ts';

export interface SqlScope extends MacroScope {
  readonly isModel: (name: string) => boolean;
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
    fail(whole.slice(jinja), 'Jinja is not supported', 'Write plain SQL, with @variables for what varies.');
  return whole.statements();
}

/** Expands and parses one statement, and refuses what could not be part of a batch's transaction. */
export function readStatement(phrase: Phrase, scope: SqlScope): BoundStatement {
  const statement = bindModels(expandMacros(phrase, scope), scope.isModel);
  const { tree, template, references } = statement;
  if (typeOf(tree) === 'TransactionStmt' || as(tree, 'VacuumStmt')?.is_vacuumcmd || as(tree, 'IndexStmt')?.concurrent) {
    fail(
      phrase,
      'this statement cannot run inside the transaction of a batch',
      'Remove it. For an index, use the indexes key.',
    );
  }
  if (as(tree, 'CopyStmt') && !as(tree, 'CopyStmt')?.filename) {
    fail(phrase, 'COPY has no client to talk to here', 'Load files with a SEED model.');
  }
  if (isQuery(statement) && references.some(({ isRead }) => !isRead)) {
    fail(phrase, 'a query may only read', 'Move what it writes into a pre- or post-statement.');
  }
  for (const { isModel, isRead, name, index } of references) {
    if (!isModel || isRead) continue;
    // Another model's table may be the one that prod serves.
    if (name !== scope.thisModel?.name) {
      fail(
        placeOfIndex(template, index),
        `this statement changes ${name}, which is another model`,
        `Move it to ${name}.`,
      );
    }
    if (typeOf(tree) === 'TruncateStmt') {
      fail(phrase, 'TRUNCATE would show readers an empty table', 'Remove it: each batch replaces its own rows.');
    }
  }
  return statement;
}

export function isQuery({ tree }: BoundStatement): boolean {
  return typeOf(tree) === 'SelectStmt';
}
