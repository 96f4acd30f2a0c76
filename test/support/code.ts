const IMPORTS = `import { column, daily, defineAsset, defineCheck, defineResources, defineSensor, hourly } from 'tidemark'; import { z } from 'zod'; import * as fs from 'node:fs';`;

/** A project's TypeScript file, with its own text from line 2. */
export const code = (text) => `${IMPORTS}\n${text}\n`;

/** The file of an asset, with its options from line 2. */
export const asset = (name, options) => ({
  [`models/${name}.ts`]: code(`export default defineAsset({ name: '${name}', ${options} });`),
});

export const BY_DAY = `partitions: daily({ timeColumn: 'day' })`;
