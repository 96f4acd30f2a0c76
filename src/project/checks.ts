import { fail, type Problems } from '../errors.ts';
import { templatesOfTest, type Check, type Test } from '../model/check.ts';
import { hashOf } from '../model/hash.ts';
import type { BoundStatement } from '../sql/bind.ts';
import { Phrase } from '../sql/phrase.ts';
import { timeMacrosIn, type Template } from '../sql/template.ts';
import { canonicalTree } from '../sql/tree.ts';
import { suggest } from '../words.ts';
import type { Audit } from './audit-file.ts';
import { BUILTIN_AUDITS, type Finding } from './builtin-audits.ts';
import * as header from './header.ts';
import { expandValue } from './macros.ts';
import { isQuery, readStatement, type SqlScope } from './statements.ts';
import { keyed, unsupported } from './validate.ts';

const USE_BLOCKING = 'An audit blocks unless it has blocking := false.';
const Severity = keyed({
  blocking: header.flag.optional(),
  on_failure: header.lowerText
    .refine((action) => action === 'block' || action === 'warn', "expected 'block' or 'warn'")
    .optional(),
  warn_if: unsupported(USE_BLOCKING),
  error_if: unsupported(USE_BLOCKING),
});

/** The arguments that must be known when the project loads, and so may not hold a macro that varies. */
const SETTLED_AT_LOAD = ['blocking', 'threshold', 'inclusive'];

/** Turns one entry of a model's `audits` into checks. */
export function readChecks(
  call: Phrase,
  audits: ReadonlyMap<string, Audit>,
  scope: SqlScope,
  problems: Problems,
): Check[] {
  const { name: written, body } = header.readCall(call);
  const name = written.toLowerCase();
  const context = { problems, subject: `audit ${name}`, place: call };
  const entries = Object.entries(header.readEntries(body, problems));
  const pick = (isSeverity: boolean) =>
    Object.fromEntries(entries.filter(([key]) => Object.hasOwn(Severity.shape, key) === isSeverity));
  const settle = (args: header.Entries) =>
    Object.fromEntries(
      Object.entries(args).map(([key, value]) => [
        key,
        SETTLED_AT_LOAD.includes(key) ? expandValue(value, scope) : value,
      ]),
    );

  const severity = header.validateEntries(Severity, settle(pick(true)), context);
  const custom = audits.get(name);
  const builtinName = name.replace(/_non_blocking$/, '');
  const asked = severity?.on_failure ? severity.on_failure === 'block' : severity?.blocking;
  const blocking = asked ?? custom?.blocking ?? builtinName === name;

  const meanings = new Map<Template, unknown>();
  const remember = ({ tree, template }: BoundStatement, kept = template) => {
    meanings.set(kept, [canonicalTree(tree), timeMacrosIn(template), template.holes.map((hole) => 'isThis' in hole)]);
    return kept;
  };
  const toCheck = ([subject, test]: Finding): Check => ({
    file: call.file,
    line: call.line,
    label: subject ? `${custom ? name : builtinName}(${subject.replace(/\s+/g, ' ')})` : name,
    blocking,
    test,
    digest: hashOf(
      blocking,
      settingsOf(test),
      templatesOfTest(test).map((template) => meanings.get(template)),
    ),
  });

  if (custom) {
    if (custom.skip) return [];
    const args = pick(false);
    refuseMisspelled(args, custom, problems);
    const statement = readStatement(custom.query, {
      ...scope,
      parameters: new Map(Object.entries({ ...custom.defaults, ...args })),
    });
    if (!isQuery(statement)) fail(custom.query, 'an audit is a query', 'Write a SELECT that finds the bad rows.');
    const subject = Object.entries(args).map(([key, { text }]) => `${key} := ${text}`);
    return [toCheck([subject.join(', '), { type: 'query', query: remember(statement) }])];
  }

  const builtin = BUILTIN_AUDITS.get(builtinName);
  if (!builtin) {
    const remedy = `Define it in audits/ with AUDIT (name ${name}); or use one of ${[...BUILTIN_AUDITS.keys()].join(', ')}.`;
    fail(call, `there is no audit ${name}`, suggest(name, [...audits.keys(), ...BUILTIN_AUDITS.keys()]) ?? remedy);
  }
  const { condition, ...args } = settle(pick(false));
  const expression = (text: string) => {
    const statement = readStatement(Phrase.of({ file: call.file, line: call.line, text: `${SELECT}(${text})` }), scope);
    return remember(statement, withoutSelect(statement.template));
  };
  return (
    header
      .validateEntries(
        builtin,
        args,
        context,
      )?.({ expression, condition: condition?.text ?? 'TRUE' })
      .map(toCheck) ?? []
  );
}

/** SQLMesh lets an audit ignore an argument. One that is nearly a parameter would leave its default in force. */
function refuseMisspelled(args: header.Entries, { name, query }: Audit, problems: Problems): void {
  const parameters = Array.from(query.text.toLowerCase().matchAll(/@\{?(\w+)/g), ([, parameter = '']) => parameter);
  const notGiven = parameters.filter((parameter) => !Object.hasOwn(args, parameter));
  for (const [key, value] of Object.entries(args)) {
    const hint = parameters.includes(key) ? undefined : suggest(key, notGiven);
    if (hint) problems.add(value, `audit ${name} has no argument ${key}`, hint);
  }
}

/** The parser takes only whole statements. */
const SELECT = 'SELECT ';

function withoutSelect({ text, holes, ...place }: Template): Template {
  const moved = holes.map((hole) => ({ ...hole, start: hole.start - SELECT.length, end: hole.end - SELECT.length }));
  return { ...place, text: text.slice(SELECT.length), holes: moved };
}

function settingsOf(test: Test): unknown {
  return test.type === 'count' ? [test.type, test.mustExceed] : test.type;
}
