import { Argument, type Command } from 'commander';
import type { Info, ModelGaps, ProjectInfo, RenderOptions, TimeOptions } from '../../index.ts';
import { plural } from '../../words.ts';
import { addTimeOptions, collect, connectOptions, ENVIRONMENT, outputOf, withClient } from '../context.ts';
import { describeIntervals } from '../plan-words.ts';
import { align, printable, table } from '../text.ts';

export function addProjectCommands(program: Command): void {
  program
    .command('init')
    .description('write a small project to start from')
    .addArgument(new Argument('[engine]', 'the SQL engine').choices(['postgres']))
    .action(async (_engine: unknown, _flags: unknown, command: Command) => {
      const { init } = await import('../../project/init.ts');
      const files = init(connectOptions(command).project);
      outputOf(command).result({ files }, () => `Wrote ${files.join(', ')}.\nNext: tidemark plan`);
    });

  program
    .command('info')
    .description('list all that the project must change, and try its connections')
    .option('--skip-connection', 'only read the files')
    .action(async ({ skipConnection }: { skipConnection?: boolean }, command: Command) => {
      const { checkProject } = await import('../../index.ts');
      const info = await checkProject({ ...connectOptions(command), skipConnection });
      outputOf(command).result(info, () => describeInfo(info));
      if (!('temporal' in info) || !info.temporal?.error) return;
      console.error(info.temporal.error);
      process.exitCode = 1;
    });

  program
    .command('environments')
    .description('list the environments')
    .action((_: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const environments = await tidemark.environments();
        const rows = environments.map(({ name, models, views, promotedAt, planId, expiresAt }) => [
          name,
          String(models),
          String(views),
          promotedAt,
          planId,
          expiresAt ?? 'never',
        ]);
        output.result({ environments }, () =>
          rows.length > 0
            ? table(['name', 'models', 'views', 'promoted', 'plan', 'expires'], rows)
            : 'There are no environments yet.',
        );
      }),
    );

  addTimeOptions(
    program.command('render').description("print a model's SQL with its macros filled in").argument('<model>'),
  )
    .option('--no-format', 'as always: the text is the one in the file')
    .option('--expand <selector>', "put these models' queries in place of their names; true takes all", collectExpanded)
    .action((model: string, flags: RenderOptions, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const sql = await tidemark.render(model, flags);
        output.result({ model, sql }, () => (process.stdout.isTTY ? printable(sql) : sql));
      }),
    );

  program
    .command('fetchdf')
    .description('run SQL on the warehouse and print the rows')
    .argument('<sql>')
    .action((sql: string, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const result = await tidemark.query(sql);
        output.result(result, () => (result.columns.length > 0 ? table(result.columns, result.rows) : 'Done.'));
      }),
    );

  program
    .command('table_name')
    .description('print the table or view behind a model')
    .argument('<model>')
    .option(...ENVIRONMENT)
    .action((model: string, flags: { environment?: string }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const name = await tidemark.tableName(model, flags.environment);
        output.result({ model, table: name }, () => name);
      }),
    );

  addTimeOptions(
    program
      .command('check_intervals')
      .description('list the intervals that are due and not done')
      .argument('[env]', 'the environment (default: prod)'),
  )
    .option('--select-model <selector>', 'list only these models', collect)
    .action((environment: string | undefined, flags: TimeOptions & { selectModel?: string[] }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const models = await tidemark.checkIntervals(environment, { ...flags, selectModels: flags.selectModel });
        output.result({ models }, () => align(models.map(describeGaps)));
      }),
    );

  program
    .command('create_external_models')
    .description('write the columns of every source to external_models.yaml')
    .option('--strict', 'exit 1 if the warehouse lacks a source')
    .action(({ strict }: { strict?: boolean }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const result = await tidemark.createExternalModels();
        for (const name of result.missing) console.error(`The warehouse has no ${printable(name)}.`);
        output.result(result, () => `Wrote ${plural(result.written.length, 'source')} to ${result.file}.`);
        if (strict && result.missing.length > 0) process.exitCode = 1;
      }),
    );
}

function describeGaps({ model, missing, waiting, timeZone }: ModelGaps): string[] {
  const waits = waiting.length > 0 ? `(not ready: ${describeIntervals(waiting, timeZone)})` : '';
  return [printable(model), missing.length > 0 ? `missing ${describeIntervals(missing, timeZone)}` : 'complete', waits];
}

function collectExpanded(value: string, earlier: readonly string[] = []): readonly string[] {
  return /^false$/i.test(value) ? earlier : collect(/^true$/i.test(value) ? '*' : value, earlier);
}

function describeInfo(info: Info | ProjectInfo): string {
  const { project, gateway, models, audits, sources } = info;
  return printable(
    align([
      ['Project', `${project}${gateway ? `, gateway ${gateway}` : ''}`],
      ['Models', `${models}, with ${plural(audits, 'check')} and ${plural(sources, 'source')}`],
      ...('warehouse' in info ? serverRows(info) : []),
    ]),
  );
}

function serverRows({ warehouse, temporal }: Info): string[][] {
  const local = (isLocal: boolean) => (isLocal ? ' (local)' : '');
  const temporalRows = temporal
    ? [
        ['Temporal', `${temporal.address}, namespace ${temporal.namespace}${local(temporal.isLocal)}`],
        ...(temporal.uiUrl ? [['Temporal UI', temporal.uiUrl]] : []),
        ['Worker', temporal.hasWorker ? `polling ${temporal.taskQueue ?? ''}` : 'none is running'],
      ]
    : [['Temporal', 'local, started when it is first needed']];
  const { version, server, database, isLocal } = warehouse;
  return [['Warehouse', `PostgreSQL ${version} at ${server}, database ${database}${local(isLocal)}`], ...temporalRows];
}
