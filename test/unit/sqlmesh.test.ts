// Holds docs/sqlmesh.md against the code, and against the names that SQLMesh has.
import { readFileSync } from 'node:fs';
import { buildProgram } from '../../src/cli/program.ts';
import { loadProject } from '../../src/project/load.ts';
import { Folder } from '../support/folder.ts';

/** From SQLMesh's command line and its schemas, less the fields that only it writes. A flag with = takes a value. */
const SQLMESH = JSON.parse(readFileSync('test/fixtures/sqlmesh.json', 'utf8'));
const words = (text) => text.split(' ').filter(Boolean);
const plain = (markdown) => markdown.replace(/\[(.*?)\]\(.*?\)/g, '$1').replaceAll('`', '');
const PAGE = readFileSync('docs/sqlmesh.md', 'utf8').split(/^#+ /m);

/** One entry for each name in the table under a heading. */
function entriesOf(heading) {
  const lines = PAGE.find((section) => section.startsWith(`${heading}\n`)).match(/^\|.*/gm);
  return lines.slice(2).flatMap((line) => {
    const [note, status, names, command] = plain(line)
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim())
      .reverse();
    const owner = command === 'all' ? '' : command;
    return names
      .split(', ')
      .flatMap(withSuffixes)
      .map((name) => ({ owner, name, status, note }));
  });
}

function withSuffixes(name) {
  return name.endsWith('*')
    ? words(SQLMESH.variables)
        .map((one) => `@${one}`)
        .filter((one) => one.startsWith(name.slice(0, -1)))
    : name;
}

const UNKNOWN = /has no key|unknown (macro|kind|audit|option|command)|there is no audit/;

/** `attempt` uses a name, and gives the error. It may complain of the value, which is only a stand-in. */
async function hold(entries, names, attempt, madeUp = 'made_up') {
  expect(entries.map(({ name }) => name).sort()).toEqual([...new Set(names)].sort());
  expect(await attempt(madeUp)).toMatch(UNKNOWN);
  for (const { name, status, note } of entries) {
    const error = plain(await attempt(name));
    const found = UNKNOWN.test(error) ? 'unknown' : /\bnot supported/.test(error) ? 'refused' : 'accepted';
    const promised = { same: 'accepted', different: 'accepted', unsupported: 'refused' }[status];
    expect({ name, error, found }).toEqual({ name, error, found: promised });
    if (status !== 'same') expect(`${name}: ${note}`).toMatch(/: \S.*\.$/);
    if (status !== 'unsupported') continue;
    expect(error).toContain(name.replace(/^-(?=\w$)/, '--'));
    expect(error).toContain(note.split(/\.( |$)| and the /)[0]);
  }
}

const errorOf = (work) =>
  work.then(
    () => '',
    ({ message }) => message,
  );
const load = (files) =>
  errorOf(loadProject({ project: new Folder({ 'config.yaml': '', 'a.csv': 'a\n1\n', ...files }).root }));
const model = (header, query = 'SELECT 1 AS a', files = {}) =>
  load({ 'models/m.sql': `MODEL (${header});\n${query}`, ...files });

test('model properties', () =>
  hold(entriesOf('Model properties'), words(SQLMESH.properties), (key) =>
    model(key === 'name' ? 'name s.m' : `name s.m, ${key} ${key === 'kind' ? 'FULL' : key === 'audits' ? '()' : 'x'}`),
  ));

test('kinds and their settings', async () => {
  await hold(entriesOf('Kinds'), Object.keys(SQLMESH.kinds), (kind) => model(`name s.m, kind ${kind}`));
  await hold(entriesOf('Kind settings'), Object.values(SQLMESH.kinds).flatMap(words), async (setting) => {
    const kinds = Object.keys(SQLMESH.kinds).filter((kind) => words(SQLMESH.kinds[kind]).includes(setting));
    const errors = (kinds.length > 0 ? kinds : ['VIEW']).map((kind) => model(`name s.m, kind ${kind} (${setting} x)`));
    return (await Promise.all(errors)).join('\n');
  });
  await hold(entriesOf('CSV settings'), words(SQLMESH.csv), (setting) =>
    model(`name s.m, kind SEED (path '../a.csv', csv_settings (${setting} = x))`, ''),
  );
});

test.each(Object.entries(SQLMESH.config))('config keys under "%s"', (section, keys) =>
  hold(entriesOf(section || 'Config'), words(keys), (key) => {
    const path = [...section.split('.').filter(Boolean), key];
    return load({ 'config.yaml': JSON.stringify(path.reduceRight((value, step) => ({ [step]: value }), 'x')) });
  }),
);

test('audits', async () => {
  for (const suffix of ['', '_non_blocking'])
    await hold(entriesOf('Built-in audits'), words(SQLMESH.audits), (name) =>
      model(`name s.m, audits (${name}${suffix})`),
    );
  await hold(entriesOf('Audit properties'), words(SQLMESH.auditHeader), (key) =>
    load({ 'audits/a.sql': `AUDIT (${key} x);\nSELECT 1` }),
  );
});

test('macros', async () => {
  const macros = (names) => words(names).map((name) => `@${name}`);
  const daily = 'name s.m, kind INCREMENTAL_BY_TIME_RANGE (time_column a)';
  const useVariable = (macro) =>
    /this_env|schemas|views/.test(macro)
      ? load({ 'config.yaml': `after_all: ['SELECT ${macro}']` })
      : model(daily, `SELECT ${macro} AS a`);
  await hold(entriesOf('Macro variables'), macros(SQLMESH.variables), useVariable, '@made_up');
  await hold(
    entriesOf('Macro operators'),
    macros(SQLMESH.operators),
    (macro) => model(daily, `SELECT 1 AS a ${macro}(TRUE) x`),
    '@made_up',
  );
});

const commandOf = (program, name) => (name ? program.commands.find((command) => command.name() === name) : program);

test('commands', () =>
  hold(entriesOf('Commands'), Object.keys(SQLMESH.commands).filter(Boolean), async (name) => {
    const program = buildProgram();
    if (!commandOf(program, name)) return 'unknown command';
    if (program.helpInformation().includes(`\n  ${name} `)) return '';
    return errorOf(program.parseAsync([name, 'x', '--anything'], { from: 'user' }));
  }));

test('flags', async () => {
  const refused = entriesOf('Commands').flatMap(({ name, status }) => (status === 'unsupported' ? name : []));
  const commands = Object.entries(SQLMESH.commands).filter(([name, flags]) => flags && !refused.includes(name));
  const entries = entriesOf('Flags');
  expect(new Set(entries.map(({ owner }) => owner))).toEqual(new Set(commands.map(([name]) => name)));
  for (const [name, flags] of commands) {
    const own = entries.filter(({ owner }) => owner === name);
    await hold(own, words(flags.replaceAll('=', '')), async (flag) => {
      const program = buildProgram();
      const takes = ({ options }) => options.find(({ short, long }) => flag === short || flag === long);
      const command = [program, commandOf(program, name)].find(takes);
      if (!command) return 'unknown option';
      const hasValue = words(flags).includes(`${flag}=`);
      expect([name, flag, takes(command).required]).toEqual([name, flag, hasValue]);
      if (flag === '--version') return '';
      return errorOf(Promise.resolve().then(() => command.parseOptions(hasValue ? [flag, '1'] : [flag])));
    });
  }
});

test('Python models and signals point to assets and sensors', async () => {
  expect(await model('name s.m, signals (ready())', 'SELECT 1', { 'models/p.py': '' })).toMatch(
    /defineSensor[^]*TypeScript asset/,
  );
});
