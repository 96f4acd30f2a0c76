import { fail, type Problems } from '../errors.ts';
import { isAnomaly } from '../model/anomaly.ts';
import { templatesOfTest, type Check, type Test } from '../model/check.ts';
import { hashOf } from '../model/hash.ts';
import type { BoundStatement } from '../sql/bind.ts';
import { foldIdentifier } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { timeMacrosIn, type Template } from '../sql/template.ts';
import { tokenize } from '../sql/tokens.ts';
import { as, canonicalTree } from '../sql/tree.ts';
import { suggest } from '../words.ts';
import type { Audit } from './audit-file.ts';
import type { AuditTools, Finding } from './audits/builtin.ts';
import { BUILTIN_AUDITS } from './builtin-audits.ts';
import * as header from './header.ts';
import { expandValue } from './macros.ts';
import { SeverityArguments, severityOf } from './severity.ts';
import { isQuery, readStatement, type SqlScope } from './statements.ts';

/** The arguments that must be known when the project loads, and so may not hold a macro that varies. */
const SETTLED_AT_LOAD = [
  ...Object.keys(SeverityArguments.shape),
  'threshold',
  'inclusive',
  'dependent',
  'max_age',
  'sigma',
  'window',
  'min_history',
  'min_change',
  'connection',
  'tolerance',
  'sample',
  'recheck_seconds',
  'source_time_zone',
];

/** Turns one entry of a model's `audits` into checks. */
export function readChecks(
  call: Phrase,
  audits: ReadonlyMap<string, Audit>,
  scope: SqlScope,
  problems: Problems,
): Check[] {
  const { name: written, body } = header.readCall(call);
  const name = written.toLowerCase();
  const place = { file: call.file, line: call.line };
  const context = { problems, subject: `audit ${name}`, place };
  const entries = Object.entries(header.readEntries(body, problems));
  const pick = (isSeverity: boolean) =>
    Object.fromEntries(entries.filter(([key]) => Object.hasOwn(SeverityArguments.shape, key) === isSeverity));
  const settle = (args: header.Entries) =>
    Object.fromEntries(
      Object.entries(args).map(([key, value]) => [
        key,
        SETTLED_AT_LOAD.includes(key) ? expandValue(value, scope) : value,
      ]),
    );

  const asked = header.validateEntries(SeverityArguments, settle(pick(true)), context) ?? {};
  const custom = audits.get(name);
  const builtinName = name.replace(/_non_blocking$/, '');

  const meanings = new Map<unknown, unknown>();
  const remember = ({ tree, template }: BoundStatement, kept = template) => {
    meanings.set(kept, [canonicalTree(tree), timeMacrosIn(template), template.holes.map((hole) => 'isThis' in hole)]);
    return kept;
  };
  const toCheck = ([subject, test]: Finding): Check => {
    const severity = severityOf(asked, custom?.blocking ?? (builtinName === name && !isAnomaly(test)), test, place);
    const meaning = hashOf(JSON.stringify(test, (_, value: unknown) => meanings.get(value) ?? value));
    const sieve = asked.on_failure === 'quarantine' ? { digest: meaning, mentions: namesIn(test, scope) } : undefined;
    const label = subject ? `${custom ? name : builtinName}(${subject.replace(/\s+/g, ' ')})` : name;
    return { ...place, label, ...severity, test, sieve, digest: hashOf(meaning, severity, sieve !== undefined) };
  };

  if (custom) {
    if (custom.standalone)
      fail(call, `audit ${name} is standalone, and so belongs to no model`, 'Remove it from this list.');
    if (custom.skip) return [];
    const args = pick(false);
    refuseMisspelled(args, custom, problems);
    const statement = readStatement(custom.query, {
      ...scope,
      parameters: new Map(Object.entries({ ...custom.defaults, ...args })),
    });
    if (!isQuery(statement)) fail(custom.query, 'an audit is a query', 'Write a SELECT that finds the bad rows.');
    const subject = Object.entries(args).map(([key, { text }]) => `${key} := ${text}`);
    const test = { type: 'query', query: remember(statement), givesWholeRows: selectsStar(statement) } as const;
    return [toCheck([subject.join(', '), test])];
  }

  const builtin = BUILTIN_AUDITS.get(builtinName);
  if (!builtin) {
    const remedy = `Define it in audits/ with AUDIT (name ${name}); or use one of ${[...BUILTIN_AUDITS.keys()].join(', ')}.`;
    fail(call, `there is no audit ${name}`, suggest(name, [...audits.keys(), ...BUILTIN_AUDITS.keys()]) ?? remedy);
  }
  const { condition, ...args } = settle(pick(false));
  const read = (text: string) => readStatement(Phrase.of({ ...place, text }), scope);
  const tools: AuditTools = {
    query: (text) => remember(read(text)),
    expression(text) {
      const statement = read(`${SELECT}(${text})`);
      return remember(statement, withoutSelect(statement.template));
    },
    condition: condition?.text ?? 'TRUE',
  };
  return header.validateEntries(builtin, args, context)?.(tools).map(toCheck) ?? [];
}

function selectsStar({ tree }: BoundStatement): boolean {
  let select = as(tree, 'SelectStmt');
  while (select?.larg) select = select.larg;
  const [only, another] = select?.targetList ?? [];
  return !another && as(as(as(only, 'ResTarget')?.val, 'ColumnRef')?.fields?.at(-1), 'A_Star') !== undefined;
}

/** Every word that could be a column. A whole query, or the model's own name, may stand for all of them. */
function namesIn(test: Test, { thisModel }: SqlScope): string[] | undefined {
  const names = templatesOfTest(test)
    .flatMap(tokenize)
    .flatMap(({ type, text }) => (type === 'word' || type === 'quoted' ? foldIdentifier(text) : []));
  return test.type === 'query' || names.includes(thisModel?.table ?? '') ? undefined : [...new Set(names)];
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
