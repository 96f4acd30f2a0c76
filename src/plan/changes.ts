import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { isSameColumn, type Definition } from '../model/definition.ts';
import { dataTraits } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { listSome } from '../words.ts';
import type { Change } from './plan.ts';

export function findChanges(deployed: Graph | undefined, target: Graph): Change[] {
  const removed = (deployed?.models ?? []).filter(({ name }) => !target.find(name));
  return [
    ...target.models.flatMap((model) => changeOf(model, deployed, target) ?? []),
    ...removed.map(({ name }): Change => ({
      model: name,
      change: 'removed',
      category: null,
      reasons: ['no longer in the project'],
    })),
  ];
}

function changeOf(after: Model, deployed: Graph | undefined, target: Graph): Change | undefined {
  const model = after.name;
  const before = deployed?.find(model);
  if (!before) return { model, change: 'added', category: null, reasons: ['new model'] };
  if (before === after) return undefined;

  const diff = diffOf(before.definition, after.definition);
  const metadata = differences(metadataTraits(before), metadataTraits(after));
  const [old, next] = [before.version.fingerprint, after.version.fingerprint];
  if (old.data === next.data) {
    if (metadata.length === 0 && before.version.definitionId === after.version.definitionId) return undefined;
    return {
      model,
      change: 'metadata',
      category: 'metadata',
      reasons: metadata.length > 0 ? metadata : ['comments or layout changed'],
      diff,
    };
  }

  const columns = columnDifferences(before, after);
  if (old.own !== next.own) {
    const own = differences(dataTraits(before.definition, before.version), dataTraits(after.definition, after.version));
    return { model, change: 'direct', category: 'breaking', reasons: [...own, ...columns, ...metadata], diff };
  }
  const moved = after.definition.parents.filter(
    (name) => deployed?.find(name)?.version.fingerprint.data !== target.get(name).version.fingerprint.data,
  );
  const sources = differences(
    Object.fromEntries(before.version.surroundings.sources),
    Object.fromEntries(after.version.surroundings.sources),
  );
  const upstream = [
    ...(moved.length > 0 ? [`reads ${listSome(moved)}, which changed`] : []),
    ...sources.map((change) => `source ${change}`),
  ];
  return { model, change: 'indirect', category: 'breaking', reasons: [...upstream, ...columns, ...metadata], diff };
}

function metadataTraits({ definition, version }: Model): Record<string, unknown> {
  const { schedule, kind, metadata } = definition;
  return {
    owner: metadata.owner,
    description: metadata.description,
    'column descriptions': metadata.columnDescriptions,
    tags: metadata.tags,
    grain: metadata.grains,
    references: metadata.references,
    grants: [metadata.grants, metadata.grantsLayer],
    indexes: metadata.indexes,
    audits: definition.checks.map(({ digest }) => digest),
    cron: [schedule.cron, schedule.cronZone],
    start: version.start,
    end: schedule.end,
    'batch size': 'batchSize' in kind ? kind.batchSize : undefined,
    file: definition.file,
  };
}

function differences(before: Record<string, unknown>, after: Record<string, unknown>): string[] {
  return Object.keys(after)
    .filter((trait) => JSON.stringify(before[trait]) !== JSON.stringify(after[trait]))
    .map((trait) => `${trait} changed`);
}

function columnDifferences({ version: before }: Model, { version: after }: Model): string[] {
  const old = new Map(before.columns.map((column) => [column.name, column]));
  const kept = new Set(after.columns.map(({ name }) => name));
  return [
    ...after.columns.flatMap((column) => {
      const was = old.get(column.name);
      if (!was) return [`column ${column.name} added`];
      return isSameColumn(column, was) ? [] : [`column ${column.name} retyped from ${was.type} to ${column.type}`];
    }),
    ...before.columns.filter(({ name }) => !kept.has(name)).map(({ name }) => `column ${name} removed`),
  ];
}

/** Bounds the time spent on a file that was rewritten from top to bottom. */
const MAX_DIFF_EDITS = 2000;

function diffOf(before: Definition, after: Definition): string | undefined {
  if (before.text === after.text) return undefined;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: MAX_DIFF_EDITS };
  const ended = (text: string) => (text.endsWith('\n') ? text : `${text}\n`);
  return createTwoFilesPatch(
    before.file,
    after.file,
    ended(before.text),
    ended(after.text),
    undefined,
    undefined,
    options,
  );
}
