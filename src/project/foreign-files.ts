import { Problems } from '../errors.ts';
import { findForeignSql, type Foreignism } from '../sql/foreign.ts';
import { Phrase } from '../sql/phrase.ts';
import type { Config } from './config.ts';
import { isSql, projectFiles, readProjectFile } from './files.ts';
import { failUnknownOperator, findOperator } from './macros/operators.ts';
import type { MacroLibrary } from './macros/scope.ts';
import type { ModelFile } from './model-file.ts';

/** All that the project's SQL has from other engines. A parser would stop at the first of each statement. */
export function findForeignFiles(config: Config): Foreignism[] {
  const files = ['models', 'audits'].flatMap((folder) => projectFiles(config, folder)).filter(isSql);
  // Loading reports a file that cannot be read.
  return new Problems()
    .each(files, (file) =>
      Phrase.of(readProjectFile(config.root, file))
        .statements()
        .filter(({ keyword }) => keyword !== 'model' && keyword !== 'audit')
        .flatMap((statement) => findForeignSql(withoutOperators(statement))),
    )
    .flat();
}

/** Their arguments have a syntax of their own. */
function withoutOperators(statement: Phrase): Phrase {
  const { tokens } = statement;
  const kept = [];
  for (let i = 0, token = tokens[0]; token; token = tokens[i]) {
    kept.push(token);
    i = token.type === 'macro' && tokens[i + 1]?.text === '(' ? statement.endOfGroup(i + 1) : i + 1;
  }
  return Phrase.ofTokens(kept, '', statement);
}

export function addForeign(found: Foreignism, problems: Problems): void {
  problems.add(found, `PostgreSQL does not take ${found.what}`, found.remedy);
}

/** Every call of a Python or Jinja macro that has not been written again. */
export function addForeignCalls(models: readonly ModelFile[], library: MacroLibrary, problems: Problems): void {
  const scope = { variables: new Map(), library };
  for (const statements of new Set(library.foreign.size > 0 ? models.map((model) => model.statements) : [])) {
    const defined = statements.flatMap(({ tokens }) =>
      /^@def$/i.test(tokens[0]?.text ?? '') ? tokens[2]?.text.toLowerCase() : [],
    );
    for (const { file, tokens } of statements) {
      problems.each(tokens.entries(), ([i, { type, text, line }]) => {
        const name = text.slice(1).toLowerCase();
        const isForeign = type === 'macro' && tokens[i + 1]?.text === '(' && library.foreign.has(name);
        if (isForeign && !findOperator(name, scope) && !defined.includes(name))
          failUnknownOperator(text, scope, { file, line });
      });
    }
  }
}
