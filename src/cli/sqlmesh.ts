// SQLMesh's commands and flags that tidemark does not act on. docs/sqlmesh.md lists them.
import { Option, type Command } from 'commander';
import { TidemarkError } from '../errors.ts';

const NO_DLT = 'Run dlt by itself and read its tables as sources, or load them with defineAsset.';

const REFUSED_COMMANDS = {
  clean: 'There is no cache to clear, so remove the call.',
  destroy: 'Use `tidemark invalidate ENV --sync` for an environment. For prod, drop its schemas yourself.',
  dlt_refresh: NO_DLT,
  format: 'Use any formatter of SQL: a change of layout rebuilds nothing.',
  migrate: 'The state is upgraded when it is first written, so remove the call.',
  rewrite: 'There are no metrics. Write the query as a model.',
  rollback: 'To undo a plan, use `tidemark revert`. To undo an upgrade, restore a backup.',
  state: 'The state is in schema tidemark, so pg_dump moves it together with the data.',
};

/** By command, with '' for the global ones. */
const REFUSED_FLAGS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  '': { '--config <name>': 'Put the settings in config.yaml, and choose among them with --gateway.' },
  init: {
    '-t, --template <name>': 'There is one template, so leave it out.',
    '--dlt-pipeline <name>': NO_DLT,
    '--dlt-path <dir>': NO_DLT,
  },
  render: { '--dialect <name>': 'SQL is never translated, so leave it out.' },
  table_name: { '--prod': 'Use --env prod.' },
  test: { '--preserve-fixtures': 'Fixtures are temporary tables. Use -v to see more of a failure.' },
  ui: { '--host <host>': 'The page is for this machine only. Use an SSH tunnel.' },
};

/** They cannot affect a result. */
const IGNORED_FLAGS: Readonly<Record<string, readonly string[]>> = {
  '': ['--ignore-warnings', '--log-to-stdout', '--log-file-dir <dir>'],
  check_intervals: ['--no-signals'],
  info: ['-v, --verbose'],
  plan: ['-v, --verbose'],
  render: [
    '--max-text-width <n>',
    '--leading-comma',
    '--normalize',
    '--normalize-functions <case>',
    '--indent <n>',
    '--pad <n>',
  ],
  ui: ['--mode <mode>'],
};

function refuse(what: string, remedy: string): never {
  throw new TidemarkError(`SQLMesh's ${what} is not supported. ${remedy}`);
}

/** Call it last, since it adds to the other commands. None of this shows in --help. */
export function addSqlmeshLeftovers(program: Command): void {
  for (const command of [program, ...program.commands]) {
    const name = command === program ? '' : command.name();
    for (const flags of IGNORED_FLAGS[name] ?? []) command.addOption(new Option(flags).hideHelp());
    for (const [flags, remedy] of Object.entries(REFUSED_FLAGS[name] ?? {})) {
      const option = new Option(flags).hideHelp();
      command.addOption(option.argParser(() => refuse(`${name} --${option.name()}`.trim(), remedy)));
    }
  }
  for (const [name, remedy] of Object.entries(REFUSED_COMMANDS)) {
    program
      .command(name, { hidden: true })
      .helpOption(false)
      .allowUnknownOption()
      .allowExcessArguments()
      .action(() => refuse(`command ${name}`, remedy));
  }
}
