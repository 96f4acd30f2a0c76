import type { Command } from 'commander';
import { TidemarkError } from '../../errors.ts';
import type { CreateTestOptions } from '../../index.ts';
import { collect, withClient, writeReport } from '../context.ts';
import { asJunit } from '../junit.ts';
import { describeReport } from '../test-view.ts';
import { printable } from '../text.ts';

interface TestFlags {
  readonly k?: readonly string[];
  readonly verbose?: boolean;
  readonly junit?: string;
}

interface CreateFlags extends CreateTestOptions {
  readonly query?: readonly string[];
  readonly var?: readonly string[];
}

export function addTestCommands(program: Command): void {
  program
    .command('test')
    .description('run the unit tests')
    .argument('[tests...]', 'files, folders, names of tests, or file::test (default: all in tests/)')
    .option('-k <pattern>', 'only the tests whose file::name holds this; * stands for any text', collect)
    .option('-v, --verbose', 'list the tests that pass, and show more differences')
    .option('--junit <file>', 'also write the results as JUnit XML')
    .action((tests: string[], { k: patterns, verbose = false, junit }: TestFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const report = await tidemark.test({ tests, patterns });
        if (junit) writeReport(junit, asJunit(report));
        output.result(report, () => describeReport(report, verbose));
        if (report.passed < report.tests.length) process.exitCode = 1;
      }),
    );

  program
    .command('create_test')
    .description('write a unit test from rows of the warehouse')
    .argument('<model>')
    .option('-q, --query <table sql...>', 'a table that the model reads, and a SELECT that picks its rows')
    .option('-v, --var <name value...>', 'a variable, or start, end or execution_time')
    .option('--path <file>', 'under tests/ (default: test_TABLE.yaml)')
    .option('-n, --name <name>', 'of the test (default: test_TABLE)')
    .option('--include-ctes', 'expect the rows of each CTE too')
    .option('-o, --overwrite', 'replace the file if it exists')
    .action((model: string, flags: CreateFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const [queries, vars] = [pairsOf('--query', flags.query), pairsOf('--var', flags.var)];
        const file = await tidemark.createTest(model, { ...flags, queries, vars });
        output.result({ file }, () => printable(`Wrote ${file}.`));
      }),
    );
}

function pairsOf(flag: string, words: readonly string[] = []): Record<string, string> {
  if (words.length % 2 !== 0) throw new TidemarkError(`${flag} takes a name and a value. Put the value in quotes.`);
  return Object.fromEntries(words.flatMap((word, i) => (i % 2 === 0 ? [[word, words[i + 1] ?? '']] : [])));
}
