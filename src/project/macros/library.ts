import { fail, messageOf, ProjectError, type Place, type Problems } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { identifier, literal } from '../../sql/text.ts';
import { placeOfIndex } from '../../sql/tokens.ts';
import { readProjectFile } from '../files.ts';
import { bundleFile, isTypeScript, loadBundle, placeOfError, withinTimeLimit, type Bundle } from '../typescript.ts';
import { readNumber, toPlainData } from '../written-number.ts';
import type { Call, Operator } from './call.ts';
import { CLAUSES } from './clauses.ts';
import { defineMacro, isMacro, type Macro, type MacroArgument, type MacroCall } from './define-macro.ts';
import { OPERATORS } from './operators.ts';
import { itemsOf } from './output.ts';
import { Pending, type MacroLibrary } from './scope.ts';
import { isCompound, plainText } from './values.ts';

const FOREIGN = [
  { language: 'Python', files: /\.py$/, definition: /^def\s+(\w+)/gm },
  { language: 'Jinja', files: /\.(sql|jinja)$/, definition: /\{%-?\s*macro\s+(\w+)/g },
];

/** Reads the files under macros/. One in another language is an error only where a model calls it. */
export async function readLibrary(root: string, files: readonly string[], problems: Problems): Promise<MacroLibrary> {
  const foreign = new Map<string, Place & { language: string }>();
  for (const { language, files: pattern, definition } of FOREIGN) {
    for (const source of problems.each(
      files.filter((file) => pattern.test(file)),
      (file) => readProjectFile(root, file),
    ))
      for (const { 1: name = '', index } of source.text.matchAll(definition))
        foreign.set(name.toLowerCase(), { ...placeOfIndex(source, index), language });
  }

  const bundles = await Promise.all(
    files.filter(isTypeScript).map((file) => problems.attemptAsync(bundleFile(root, file))),
  );
  const macros = new Map<string, { macro: Macro; bundle: Bundle }>();
  for (const bundle of bundles.filter((made) => made !== undefined)) {
    const exported = problems.attempt(() => loadBundle(bundle, root, { defineMacro })) ?? {};
    for (const macro of Object.values(exported).flat().filter(isMacro)) {
      const [name, place] = [macro.name.toLowerCase(), { file: bundle.file, line: 1 }];
      const first = macros.get(name);
      if (OPERATORS.has(name) || CLAUSES.has(name))
        problems.add(place, `@${macro.name} is built in`, 'Rename this macro.');
      else if (!first) macros.set(name, { macro, bundle });
      // An index file exports the same macro again.
      else if (String(first.macro.expand) !== String(macro.expand))
        problems.add(place, `macro ${name} is also defined in ${first.bundle.file}`, 'Rename or remove one of them.');
    }
  }
  return {
    foreign,
    operators: new Map(Array.from(macros, ([name, found]) => [name, operatorOf(found.macro, found.bundle)])),
  };
}

function operatorOf(macro: Macro, bundle: Bundle): Operator {
  return (call) => {
    const context = contextOf(call);
    let result: unknown;
    try {
      result = withinTimeLimit(() => macro.expand(context));
    } catch (error) {
      if (error instanceof Pending || error instanceof ProjectError) throw error;
      const { file, line } = placeOfError(bundle, error);
      fail(call, `${call.name} failed: ${messageOf(error)}`, `See ${file}:${line}.`);
    }
    const expand = (item: unknown) => call.expand(call.parse(sqlOf(item, call, bundle)));
    return Array.isArray(result) ? call.list(result.map(expand)) : expand(result);
  };
}

function sqlOf(item: unknown, call: Call, { file }: Bundle): string {
  if (item === null || item === undefined) return '';
  if (typeof item === 'string' || typeof item === 'boolean' || typeof item === 'bigint') return String(item);
  if (typeof item === 'number' && Number.isFinite(item)) return String(item);
  if (typeof item === 'object' && 'sql' in item) return String(item.sql);
  // Nobody awaits it, and its rejection would end the process.
  if (typeof item === 'object' && 'then' in item) Promise.resolve(item).catch(() => undefined);
  return fail(call, `${call.name} did not give SQL`, `In ${file}, return a string or a list of them, without async.`);
}

function contextOf(call: Call): MacroCall {
  const { thisModel, blueprint, variables, columnsOf } = call.expander.scope;
  return {
    args: call.positional.map((argument) => argumentOf(call.expand(argument))),
    named: Object.fromEntries(Array.from(call.named, ([name, value]) => [name, argumentOf(call.expand(value))])),
    model: thisModel?.name,
    variable(name) {
      const own = blueprint?.get(name.toLowerCase());
      return own ? (constantOf(own) ?? own.text) : toPlainData(variables.get(name.toLowerCase()));
    },
    columns(relation) {
      const [columns] =
        columnsOf?.([call.parse(String(relation))]) ??
        fail(call, 'columns are known only in the SQL of a model or an audit');
      return (columns ?? []).map(({ name, type }) => ({ name, type }));
    },
    literal,
    identifier,
  };
}

function argumentOf(phrase: Phrase): MacroArgument {
  const sql = isCompound(phrase) ? `(${phrase.text})` : phrase.text;
  return {
    sql,
    value: constantOf(phrase),
    get items() {
      return itemsOf(phrase).map(argumentOf);
    },
    toString: () => sql,
  };
}

function constantOf(phrase: Phrase): MacroArgument['value'] {
  const text = plainText(phrase);
  if (phrase.isString) return text;
  if (/^(true|false|null)$/i.test(phrase.text)) return JSON.parse(text.toLowerCase()) as boolean | null;
  return phrase.tokens.some(({ type }) => type === 'number')
    ? (toPlainData(readNumber(text)) as MacroArgument['value'])
    : undefined;
}
