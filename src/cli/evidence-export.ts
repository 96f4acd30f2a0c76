import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify';
import type { EvidenceRecord } from '../index.ts';

const KEYS: readonly (keyof EvidenceRecord)[] = [
  'id',
  'checkedAt',
  'run',
  'environment',
  'model',
  'source',
  'audit',
  'intervalStart',
  'intervalEnd',
  'measure',
  'expected',
  'actual',
  'variance',
  'status',
  'rolledBack',
];

/** A cell that a spreadsheet would run as a formula gets a leading quote. A negative number stays a number. */
function toCsv() {
  return stringify({
    header: true,
    columns: KEYS.map((key) => ({ key, header: key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) })),
    escape_formulas: true,
    // A cell with options of its own is slow to write, so only those have any.
    cast: {
      boolean: String,
      string: (value) => (/^-\d+(\.\d+)?$/.test(value) ? { value, escape_formulas: false } : value),
    },
  });
}

async function* toJson(records: AsyncIterable<EvidenceRecord>): AsyncGenerator<string> {
  // Nothing is printed before the first record, so that an error can still be the one document.
  let isFirst = true;
  for await (const record of records) {
    yield `${isFirst ? '{"evidence": [' : ','}\n${JSON.stringify(record)}`;
    isFirst = false;
  }
  yield `${isFirst ? '{"evidence": [' : '\n'}]}\n`;
}

export function exportEvidence(
  records: AsyncIterable<EvidenceRecord>,
  format: 'csv' | 'json',
  to: NodeJS.WritableStream,
): Promise<void> {
  return format === 'csv'
    ? pipeline(records, toCsv(), to, { end: false })
    : pipeline(toJson(records), to, { end: false });
}
