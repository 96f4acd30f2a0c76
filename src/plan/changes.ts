import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff/lib/patch/create.js';
import { givenCategory } from '../model/categorization.ts';
import { dataTraits } from '../model/fingerprint.ts';
import { termsOf } from '../model/contract.ts';
import type { Graph } from '../model/graph.ts';
import { incrementsOf } from '../model/kind.ts';
import { isPartitioned, isRouter, type Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import { listSome } from '../words.ts';
import { outsideCauses, parentCauses } from './causes.ts';
import { columnChanges, columnWords } from './column-changes.ts';
import type { Change, ColumnChange } from './plan.ts';
import { compareTexts, type Text } from './texts.ts';

const NO_DETAIL = { columns: [], isProven: true } as const;

export function findChanges(deployed: Graph | undefined, target: Graph): Change[] {
  const removed = (deployed?.models ?? []).filter(({ name }) => !target.find(name));
  return [
    ...target.models.flatMap((model) => changeOf(model, deployed, target) ?? []),
    ...removed.map(({ name }): Change => ({
      model: name,
      change: 'removed',
      category: null,
      reasons: ['no longer in the project'],
      ...NO_DETAIL,
    })),
  ];
}

function changeOf(after: Model, deployed: Graph | undefined, target: Graph): Change | undefined {
  const model = after.name;
  const before = deployed?.find(model);
  const added = after.definition.isAudit ? 'new standalone audit' : 'new model';
  if (!deployed || !before) return { model, change: 'added', category: null, reasons: [added], ...NO_DETAIL };
  if (before === after) return undefined;

  const { texts, causes } = compareTexts(before.definition, after.definition);
  const diff = texts.flatMap(([was, now]) => diffOf(was, now) ?? []).join('') || undefined;
  const metadata = differences(metadataTraits(before), metadataTraits(after));
  const [old, next] = [before.version.fingerprint, after.version.fingerprint];
  if (old.data === next.data && isPartitioned(after) && before.version.relation !== after.version.relation) {
    const hasMoved = isRouter(after) || before.version.epoch !== after.version.epoch;
    const reasons = [
      ...metadata,
      hasMoved ? 'its history has moved on' : 'it covers other dates than before, in a table of its own',
    ];
    return { model, change: 'direct', category: 'non_breaking', reasons, ...NO_DETAIL, diff };
  }
  if (old.data === next.data) {
    if (metadata.length === 0 && before.version.definitionId === after.version.definitionId) return undefined;
    const rewritten = old.own === next.own ? [] : ['rewritten to the same effect'];
    const reasons =
      metadata.length + rewritten.length > 0 ? [...rewritten, ...metadata] : ['comments or layout changed'];
    return { model, change: 'metadata', category: 'metadata', reasons, ...NO_DETAIL, diff };
  }

  const isReprocessed = isRouter(before) && !isRouter(after);
  const isDirect = old.own !== next.own || isReprocessed;
  const own = isDirect
    ? differences(dataTraits(before.definition, before.version), dataTraits(after.definition, after.version))
    : [];
  const columns = columnChanges(before.version, after.version);
  const hasSameRows = old.rows === next.rows;
  const isBreaking = !hasSameRows || columns.some(({ change }) => change !== 'added');
  const breaksSchema = columns.some(({ change }) => change === 'removed' || change === 'retyped');
  const isExact = before.version.lineage.isExact && after.version.lineage.isExact;
  // A new kind or stamp asks for a rebuild. What a statement or a setting does is not known.
  const isProven =
    hasSameRows ||
    breaksSchema ||
    own.some((reason) => DELIBERATE.test(reason)) ||
    (isExact && !own.some((reason) => UNREAD.test(reason)));
  const given = givenCategory(after.version);
  const { forward, eras } = after.version;
  const effects = [
    ...(hasSameRows || given ? [] : [isProven ? 'its rows may differ' : 'nothing proves that its rows stay the same']),
    ...columns.map((change) => describeColumnChange(change, after, target)),
    ...(hasSameRows && columns.length === 0 && !given ? ['columns reordered'] : []),
    ...(isReprocessed ? ['one version serves all of its time again'] : []),
    ...(given ? [`categorized as ${given.replace('_', '-')} by hand`] : []),
  ];
  return {
    model,
    change: isDirect ? 'direct' : 'indirect',
    category:
      forward && (isRouter(after) || !isPartitioned(after))
        ? 'forward_only'
        : (given ?? (isBreaking ? 'breaking' : 'non_breaking')),
    effectiveFrom: forward && eras?.[1] && toIso(eras.at(-1)?.from ?? 0),
    reasons: [
      ...causes,
      ...own,
      ...parentCauses(before, after, deployed, target),
      ...outsideCauses(before.version, after.version),
      ...effects,
      ...metadata,
    ],
    columns,
    isProven,
    diff,
  };
}

const DELIBERATE = /^(kind|stamp|key|merge settings|time column|interval unit|time zone) /;
const UNREAD = /^(pre-statements|post-statements|session properties) /;

function metadataTraits({ definition, version }: Model): Record<string, unknown> {
  const { schedule, kind, metadata, asset, sensors } = definition;
  const increments = incrementsOf(kind);
  return {
    owner: metadata.owner,
    group: asset?.group,
    retry: asset?.retry,
    timeout: asset?.timeout,
    concurrency: asset?.concurrency,
    sensors: sensors?.map(({ name, digest, every, holds, timeout }) => [name, digest, every, holds, timeout]),
    description: metadata.description,
    'column descriptions': metadata.columnDescriptions,
    contract: termsOf(definition.contract),
    'contract of a source': definition.sourceContracts?.map(({ contract, ...about }) => [about, termsOf(contract)]),
    tags: metadata.tags,
    grain: metadata.grains,
    references: metadata.references,
    grants: [metadata.grants, metadata.grantsLayer],
    indexes: metadata.indexes,
    on_virtual_update: definition.onVirtualUpdate?.map(({ text }) => text),
    audits: definition.checks.map(({ digest }) => digest),
    cron: [schedule.cron, schedule.cronZone],
    start: version.start,
    end: schedule.end,
    allow_partials: schedule.allowsPartials,
    'batch size': increments.batchSize,
    lookback: increments.lookback,
    disable_restatement: increments.disablesRestatement,
    forward_only: increments.isForwardOnly,
    on_destructive_change: increments.onDestructiveChange,
    on_additive_change: increments.onAdditiveChange,
    'auto-restatement': increments.autoRestatement,
    file: definition.file,
  };
}

function differences(before: Record<string, unknown>, after: Record<string, unknown>): string[] {
  return Object.keys(after)
    .filter((trait) => JSON.stringify(before[trait]) !== JSON.stringify(after[trait]))
    .map((trait) => `${trait} changed`);
}

function describeColumnChange(change: ColumnChange, model: Model, target: Graph): string {
  const readers = target
    .children(model)
    .filter(({ version }) => version.role !== 'retired' && version.reads[model.name]?.includes(change.column));
  return columnWords(change) + (readers.length > 0 ? `; read by ${listSome(readers.map(({ name }) => name))}` : '');
}

/** Bounds the time spent on a file that was rewritten from top to bottom. */
const MAX_DIFF_EDITS = 2000;

export function diffOf(before: Text, after: Text): string | undefined {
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
