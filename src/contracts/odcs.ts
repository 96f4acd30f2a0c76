// The Open Data Contract Standard, v3.1.0.
import { hashOf } from '../model/hash.ts';
import { splitName } from '../sql/names.ts';
import type { ContractColumn, ContractSummary } from './summary.ts';

export type OdcsDocument = Readonly<Record<string, unknown>> & { readonly id: string };

const LOGICAL_TYPES: readonly (readonly [RegExp, string])[] = [
  [/\[\]$/, 'array'],
  [/^(smallint|integer|bigint)$/, 'integer'],
  [/^(numeric(\(.*)?|real|double precision|money)$/, 'number'],
  [/^boolean$/, 'boolean'],
  [/^date$/, 'date'],
  [/^timestamp[( ]/, 'timestamp'],
  [/^time[( ]/, 'time'],
  [/^jsonb?$/, 'object'],
];

const logicalTypeOf = (type: string) => LOGICAL_TYPES.find(([pattern]) => pattern.test(type))?.[1] ?? 'string';
const unlessEmpty = <T>(items: readonly T[]) => (items.length > 0 ? items : undefined);
const NONE = { mustBe: 0, severity: 'error' };

/** The values are declared as text. Those that JSON can hold exactly get the column's type. */
function typed(value: string, logicalType: string): unknown {
  if (logicalType === 'boolean' && /^(true|false)$/i.test(value)) return value.toLowerCase() === 'true';
  return ['integer', 'number'].includes(logicalType) && JSON.stringify(Number(value)) === value ? Number(value) : value;
}

function propertyOf(column: ContractColumn, { grains, timeColumn }: ContractSummary) {
  const { name, type, notNull, description, unit, allowedValues } = column;
  const [logicalType, position] = [logicalTypeOf(type), (grains[0]?.indexOf(name) ?? -1) + 1];
  const validValues = allowedValues?.map((value) => typed(value, logicalType));
  return {
    name,
    logicalType,
    physicalType: type,
    items: logicalType === 'array' ? { logicalType: logicalTypeOf(type.slice(0, -2)) } : undefined,
    description: description ?? undefined,
    required: notNull,
    unique: grains.some((grain) => grain.length === 1 && grain[0] === name) || undefined,
    ...(position > 0 && { primaryKey: true, primaryKeyPosition: position }),
    ...(name === timeColumn && { partitioned: true, partitionKeyPosition: 1 }),
    quality: validValues && [{ metric: 'invalidValues', arguments: { validValues }, ...NONE }],
    customProperties: unit === null ? undefined : [{ property: 'unit', value: unit }],
  };
}

function slaOf({ freshness, completeness, timeColumn }: ContractSummary, table: string) {
  const properties = [];
  if (freshness) {
    const { seconds, column } = freshness;
    const [value, unit] = seconds % 3600 === 0 ? [seconds / 3600, 'h'] : [seconds, 's'];
    const element = column ?? timeColumn;
    properties.push({
      property: 'latency',
      value,
      unit,
      element: element === null ? undefined : `${table}.${element}`,
    });
  }
  if (completeness) {
    const description = `The share of the intervals of the last ${completeness.window} that are filled.`;
    properties.push({ property: 'completeness', value: completeness.percent, unit: 'percent', description });
  }
  return unlessEmpty(properties);
}

export function toOdcs(contract: ContractSummary, status: 'active' | 'proposed'): OdcsDocument {
  const { name, description, owner, tags, columns, grains, audits } = contract;
  const [table = name, domain] = splitName(name)?.toReversed() ?? [];
  const quality = [
    ...grains.map((properties) => ({ metric: 'duplicateValues', arguments: { properties }, ...NONE })),
    ...audits.map(({ name: implementation, blocking }) => ({
      ...{ type: 'custom', engine: 'tidemark', implementation },
      severity: blocking ? 'error' : 'warning',
    })),
  ];
  const terms = {
    name,
    domain,
    description: description === null ? undefined : { purpose: description },
    tags: unlessEmpty(tags),
    team: owner === null ? undefined : { name: owner },
    schema: [
      {
        name: table,
        physicalName: name,
        logicalType: 'object',
        physicalType: contract.isSource ? 'table' : 'view',
        dataGranularityDescription: grains[0] && `One row for each ${grains[0].join(', ')}`,
        properties: columns.map((column) => propertyOf(column, contract)),
        quality: unlessEmpty(quality),
      },
    ],
    slaProperties: slaOf(contract, table),
  };
  const document = {
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id: name,
    version: hashOf(terms).slice(0, 12),
    status,
  };
  // Through JSON, which drops the keys without a value.
  return JSON.parse(JSON.stringify({ ...document, ...terms })) as OdcsDocument;
}
