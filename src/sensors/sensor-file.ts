import { z } from 'zod';
import { codeOf, fields, readOptions, type Found } from '../assets/discover.ts';
import type { Problems } from '../errors.ts';
import type { SensorCode } from '../model/code.ts';
import { keyed } from '../project/validate.ts';
import { MINUTE } from '../time/zone.ts';

const SensorOptions = keyed({
  name: fields.word,
  models: z.array(fields.relation).min(1, 'expected at least one model'),
  holds: z.boolean().default(false),
  every: fields.duration.refine((millis) => millis % 1000 === 0, 'expected whole seconds').default(MINUTE),
  timeout: fields.duration.default(MINUTE),
  evaluate: fields.code,
});

export function readSensorFile(found: Found, problems: Problems): SensorCode | undefined {
  const options = readOptions(SensorOptions, found, problems);
  if (!options) return undefined;
  const { every, models, holds } = options;
  return { ...codeOf(found, options), every, models: [...new Set(models)], holds };
}
