// The wording that the terminal's and the Markdown form of a plan share.
import type { Backfill, Change, ColumnChange, Plan } from '../index.ts';
import { describeSpan } from '../time/instant.ts';
import { UTC } from '../time/zone.ts';
import { listSome, plural } from '../words.ts';

export const CHANGE_TITLES: Readonly<Record<Change['change'], string>> = {
  added: 'Added',
  removed: 'Removed',
  direct: 'Changed directly',
  indirect: 'Changed indirectly',
  metadata: 'Metadata only',
};

export function describeIntervals(intervals: Backfill['intervals'], timeZone: string | undefined): string {
  const spans = intervals.map(([start, end]) =>
    describeSpan({ start: Date.parse(start), end: Date.parse(end) }, timeZone ?? UTC),
  );
  return listSome(spans, 3) + (timeZone && spans.length > 0 ? ` ${timeZone}` : '');
}

export function describeTarget({ environment, comparedWith, restates }: Plan): string {
  if (restates.length > 0) return `${environment}, restating ${listSome(restates)} with the deployed definitions`;
  return (
    environment +
    (comparedWith === environment ? '' : comparedWith ? `, compared with ${comparedWith}` : ', which is new')
  );
}

export function describeNoChanges({ environment, comparedWith, restates }: Plan): string {
  if (restates.length > 0) return `Nothing to restate: ${environment} has no such interval that it may compute again.`;
  if (comparedWith === environment || comparedWith === null) return `No changes: ${environment} matches the project.`;
  return `No changes: the project is the same as ${comparedWith}. To make ${environment} all the same, add --include-unmodified.`;
}

export function describeCategory({ category, schemaClass, effectiveFrom }: Change): string {
  const from = effectiveFrom ? ` from ${effectiveFrom.replace('T00:00:00Z', '')}` : '';
  return `${category ?? ''}${from}${schemaClass ? `, ${schemaClass}` : ''}`.replaceAll('_', '-');
}

/** As a line of a diff. A column whose values change is no change of the schema. */
export function describeSchemaChange(change: ColumnChange): string[] {
  const { column, type } = change;
  if (change.change === 'retyped') return [`- ${column} ${change.previousType}`, `+ ${column} ${type}`];
  return change.change === 'changed' ? [] : [`${change.change === 'added' ? '+' : '-'} ${column} ${type}`];
}

export function describeExtent(backfill: Backfill): string {
  const { intervals, timeZone, isWhole, intervalCount, isComputed, afterApproval, isCopy, retiredAs } = backfill;
  if (isCopy && intervalCount === 0) return 'as a copy of its table';
  const extent = isWhole
    ? 'in full'
    : `${describeIntervals(intervals, timeZone)} (${plural(intervalCount, 'interval')})`;
  return `${isCopy ? 'as a copy of its table, and ' : ''}${extent}${retiredAs ? ', with its old logic' : ''}${isComputed ? '' : ', only marked as done'}${afterApproval ? ', on promotion' : ''}`;
}

function describeSeconds(seconds: number): string {
  if (seconds < 1) return 'under 1 s';
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function describeEstimate({ estimate }: Backfill): string {
  if (!estimate) return '';
  const { batches, rows, seconds, basis } = estimate;
  const amounts = [
    plural(batches, 'batch', 'batches'),
    `about ${plural(Number(rows.toPrecision(2)), 'row')}`,
    describeSeconds(seconds),
  ];
  return `${amounts.join(', ')} (${basis === 'history' ? 'from past batches' : "planner's estimate"})`;
}

export function describeTotals({ views, backfills }: Plan): string {
  const seconds = backfills.reduce((sum, { estimate }) => sum + (estimate?.seconds ?? 0), 0);
  const computed = backfills.filter(({ isComputed }) => isComputed);
  const time = computed.some(({ estimate }) => estimate) ? `; the SQL should take ${describeSeconds(seconds)}` : '';
  return `${plural(views.length, 'view')} will change, and ${computed.length === 0 ? 'nothing is computed' : `${plural(computed.length, 'table')} will be filled${time}`}.`;
}
