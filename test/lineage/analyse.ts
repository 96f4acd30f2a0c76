import { fingerprint } from '../../src/model/fingerprint.ts';
import { bindModels } from '../../src/sql/bind.ts';
import { Routines } from '../../src/sql/lineage/routines.ts';
import { readRoutines } from '../../src/warehouse/functions.ts';

/** The real catalog, read through a plain client. */
export async function routinesOf(client) {
  return new Routines(await readRoutines({ rows: async (text) => (await client.query(text)).rows }));
}

/** A parent whose columns are given as { name: hash }. */
export function parent(name, columns) {
  const version = {
    columns: Object.keys(columns).map((column) => ({ name: column, type: 'integer' })),
    fingerprint: { rows: name, columns: Object.entries(columns).map((entry) => [name, ...entry].join()) },
  };
  return { name, version };
}

/** Fingerprints a FULL model with this query, whose result has these columns. */
export function analyse(text, columns, parents, routines) {
  const isModel = (name) => parents.some((model) => model.name === name);
  const { template, references } = bindModels({ file: 'model.sql', line: 1, text, holes: [] }, isModel);
  const read = parents.filter((model) => references.some(({ name }) => name === model.name));
  const definition = {
    name: 'the.model',
    kind: { name: 'FULL' },
    schedule: { unit: 'day', zone: 'UTC' },
    query: template,
    preStatements: [],
    postStatements: [],
    settings: [],
    checks: [],
    parents: read.map(({ name }) => name),
  };
  const surroundings = { sources: [], calls: [], functions: [] };
  return fingerprint({ definition, shape: { columns }, surroundings, parents: read }, routines);
}

/** The columns of a result of the driver. */
export const columnsOf = ({ fields }) => fields.map(({ name, dataTypeID }) => ({ name, type: String(dataTypeID) }));
