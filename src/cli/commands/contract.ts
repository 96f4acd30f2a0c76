import type { Command } from 'commander';
import type { ContractSource, ContractSummary, SlaReport } from '../../index.ts';
import { plural } from '../../words.ts';
import { ENVIRONMENT, withClient } from '../context.ts';
import { colors, indent, printable, table } from '../text.ts';

const FROM_FILES = ['--from-files', "those in the project's files, in place of the deployed ones"] as const;

export function addContractCommands(program: Command): void {
  const contract = program.command('contract').description('what models and sources promise to their readers');
  const command = (name: string, description: string) =>
    contract
      .command(name)
      .description(description)
      .argument('[names...]', 'models or sources (default: all)')
      .option(...ENVIRONMENT);

  command('show', 'show the contracts')
    .option(...FROM_FILES)
    .action((names: string[], flags: ContractSource, self: Command) =>
      withClient(self, async (tidemark, output) => {
        const contracts = await tidemark.contracts.list({ ...flags, names });
        output.result({ contracts }, () => contracts.map(describeContract).join('\n\n') || 'There are no contracts.');
      }),
    );

  command('check', 'measure freshness and completeness, and exit 1 on a breach')
    .option('--execution-time <time>', 'act as if it were this time, and notify nobody')
    .action((names: string[], flags: { environment?: string; executionTime?: string }, self: Command) =>
      withClient(self, async (tidemark, output) => {
        const report = await tidemark.contracts.check({ ...flags, names });
        output.result(report, () => describeReport(report));
        if (!report.passed) process.exitCode = 1;
      }),
    );

  command('export', 'write the contracts as YAML documents of the Open Data Contract Standard')
    .option(...FROM_FILES)
    .action((names: string[], flags: ContractSource, self: Command) =>
      withClient(self, async (tidemark, output) => {
        const contracts = await tidemark.contracts.export({ ...flags, names });
        const { stringify } = (await import('yaml')).default;
        if (contracts.length === 0) console.error('There are no contracts.');
        // Quoted so that a reader of YAML 1.1 does not take a country for false, or text for a date.
        const documents = () => contracts.map((document) => stringify(document, { compat: 'yaml-1.1' }));
        output.result({ contracts }, () => documents().join('---\n').trimEnd());
      }),
    );
}

function describeContract(contract: ContractSummary): string {
  const { name, isSource, isEnforced, description, owner, grains, freshness, completeness } = contract;
  const facts = [
    description,
    owner && `owner: ${owner}`,
    ...grains.map((grain) => `grain: ${grain.join(', ')}`),
    freshness && `freshness: ${freshness.maxAge}${freshness.column ? `, by ${freshness.column}` : ''}`,
    completeness && `completeness: ${completeness.percent}% over ${completeness.window}`,
  ].flatMap((fact) => (fact ? printable(fact) : []));
  const rows = contract.columns.map((column) => [
    column.name,
    column.type + (column.notNull ? ' NOT NULL' : ''),
    column.unit ?? '',
    column.allowedValues?.join(', ') ?? '',
    column.description ?? '',
  ]);
  const notes = [isSource ? 'source' : 'model', ...(isEnforced ? [] : ['columns not enforced'])].join(', ');
  const body = [...facts, table(['column', 'type', 'unit', 'allowed values', 'description'], rows)].join('\n');
  return `${colors.bold(printable(name))} (${notes})\n${indent(body)}`;
}

function describeReport({ environment, results }: SlaReport): string {
  if (results.length === 0) return printable(`Nothing in ${environment} has a freshness or a completeness.`);
  const rows = results.map(({ name, term, isBreach, outcome, error }) => [
    name,
    term,
    isBreach ? 'BREACHED' : 'met',
    error ? `${outcome}: ${error}` : outcome,
  ]);
  const breaches = results.filter(({ isBreach }) => isBreach).length;
  const summary = `${plural(results.length, 'SLA')} in ${environment}: ${breaches} breached.`;
  return `${table(['name', 'SLA', 'state', 'found'], rows)}\n${printable(summary)}`;
}
