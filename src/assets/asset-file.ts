// An asset is written out as the header of a SQL model, so that it is validated and defined as one.
import { fail, required, type Problems } from '../errors.ts';
import type { AssetCode } from '../model/code.ts';
import type { Definition } from '../model/definition.ts';
import { readProjectFile } from '../project/files.ts';
import { validateEntries, type Entries } from '../project/header.ts';
import type { ModelFile } from '../project/model-file.ts';
import { ModelHeader } from '../project/model-header.ts';
import { displayName, splitName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { identifier, literal } from '../sql/text.ts';
import type { Unit } from '../time/unit.ts';
import { columnDefinitions, typedNull } from '../warehouse/relations.ts';
import { AssetOptions, checkedColumns } from './asset-options.ts';
import { codeOf, placeOfOption, readOptions, type Found } from './discover.ts';

const CRONS: Partial<Record<Unit, string>> = { hour: '@hourly', day: '@daily', week: '0 0 * * 1', month: '@monthly' };

export interface AssetFile extends ModelFile {
  /** Puts the code in place of the query that stood for it. */
  readonly finish: (definition: Definition) => Definition;
  readonly deps: readonly string[];
}

export function readAssetFile(
  found: Found,
  root: string,
  defaults: Entries,
  problems: Problems,
): AssetFile | undefined {
  const options = readOptions(AssetOptions, found, problems);
  if (!options) return undefined;
  const { deps, partitions, retry, concurrency, group, owners } = options;
  const phrase = (option: string, text: string) => Phrase.of({ ...placeOfOption(found, option), text });
  const entry = (key: string, option: string, text?: string) => (text ? { [key]: phrase(option, text) } : {});
  const quoted = (key: string, option: string, text?: string) => entry(key, option, text && literal(text));
  const columns = checkedColumns(found, options);
  const described = columns.flatMap(({ name, description }) =>
    description ? `${identifier(name)} = ${literal(description)}` : [],
  );
  const { allow_partials, interval_unit, enabled, ...inherited } = defaults;
  const entries: Entries = {
    ...inherited,
    name: phrase('name', literal(options.name)),
    kind: phrase(options.key ? 'key' : 'partitions', kindOf(found, options)),
    columns: phrase('row', `(${columnDefinitions(columns)})`),
    ...quoted('interval_unit', 'partitions', partitions?.unit),
    ...quoted('start', 'partitions', partitions?.start),
    ...quoted('end', 'partitions', partitions?.end),
    ...quoted('time_zone', 'partitions', partitions?.timeZone),
    ...quoted('cron', 'cron', options.cron ?? (partitions && CRONS[partitions.unit])),
    ...quoted('stamp', 'stamp', options.stamp),
    ...quoted('description', 'description', options.description),
    ...quoted('owner', 'owners', owners.join(', ')),
    ...entry('depends_on', 'deps', listOf(deps.map(literal))),
    ...entry('tags', 'tags', listOf(options.tags.map(literal))),
    ...entry('grain', 'grain', columnsIn(options.grain ?? options.key)),
    ...entry('audits', 'audits', listOf(options.audits)),
    ...entry('column_descriptions', 'row', listOf(described)),
  };
  const start = phrase('', 'defineAsset');
  const header = validateEntries(ModelHeader, entries, { problems, subject: 'this asset', place: start });
  const name = header && displayName(...header.name.slice(-2));
  if (deps.includes(name ?? '')) fail(placeOfOption(found, 'deps'), `${options.name} cannot be one of its own deps`);

  // Padded, so that PostgreSQL's complaint about a type or a dep lands on that option's line.
  const [rowLine, depsLine] = [placeOfOption(found, 'row').line, placeOfOption(found, 'deps').line];
  const reads = deps.map((dep) => ` AND EXISTS (SELECT FROM ${identifier(...(splitName(dep) ?? []))})`).join('');
  const [select, gap] = [`SELECT ${columns.map(typedNull).join(', ')}`, '\n'.repeat(Math.abs(rowLine - depsLine))];
  const shape =
    depsLine < rowLine
      ? phrase('deps', `WITH deps AS (SELECT WHERE TRUE${reads}) ${gap}${select}`)
      : phrase('row', `${select} ${gap}WHERE TRUE${reads}`);

  const finish = ({ query, ...definition }: Definition): Definition => {
    const asset: AssetCode = {
      ...codeOf(found, options),
      ...{ shape: required(query, 'shape'), retry, group, owners },
      concurrency: typeof concurrency === 'number' ? { pool: definition.name, limit: concurrency } : concurrency,
    };
    return { ...definition, asset, boundByStart: {} };
  };
  const source = readProjectFile(root, found.file);
  return { source, start, entries, header, name, statements: [shape], onVirtualUpdate: [], audits: [], finish, deps };
}

const listOf = (items: readonly string[]) => (items.length > 0 ? `(${items.join(', ')})` : undefined);
const columnsIn = (columns: readonly string[] = []) => listOf(columns.map((name) => identifier(name)));

function kindOf(found: Found, { key, partitions, forwardOnly, disableRestatement }: AssetOptions): string {
  const { timeColumn, batchSize, lookback } = partitions ?? {};
  const place = placeOfOption(found, 'partitions');
  if (key && timeColumn) fail(place, 'rows are merged by the key, so timeColumn has no effect', 'Remove one of them.');
  if (!key && partitions && !timeColumn)
    fail(place, 'partitions need a timeColumn', 'Add it, or give the asset a key.');
  if (!key && !partitions) {
    if (forwardOnly ?? disableRestatement)
      fail(found, 'forwardOnly and disableRestatement need partitions or a key', 'This asset keeps no history.');
    return 'FULL';
  }
  const settings = Object.entries({
    unique_key: columnsIn(key),
    time_column: timeColumn && identifier(timeColumn),
    batch_size: batchSize,
    lookback,
    forward_only: forwardOnly,
    disable_restatement: disableRestatement,
  }).flatMap(([setting, value]) => (value === undefined ? [] : `${setting} ${String(value)}`));
  return `${key ? 'INCREMENTAL_BY_UNIQUE_KEY' : 'INCREMENTAL_BY_TIME_RANGE'} (${settings.join(', ')})`;
}
