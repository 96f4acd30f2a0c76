import { z } from 'zod';
import { CodeFailed, type Runner } from '../assets/runner.ts';
import type { SensorCode } from '../model/code.ts';
import { canonicalName } from '../sql/names.ts';
import { asEnd, parseInstant, toIso } from '../time/instant.ts';

const MAX_REQUESTS = 1000;

const text = (most: number) =>
  z
    .string()
    .max(most)
    .regex(/^[^\0]*$/, 'PostgreSQL cannot store a NUL');

/** A relative time is fixed now, since it is read again later. */
const time = z.string().transform((written, context) => {
  const instant = parseInstant(written, Date.now());
  if (!instant) context.addIssue('expected a time such as 2026-03-01 or 2026-03-01T06:00:00Z');
  return instant?.isRelative ? toIso(instant.time).slice(0, instant.isDate ? 10 : undefined) : written;
});

function resultOf({ models: own, holds }: SensorCode) {
  const model = z
    .string()
    .transform((name) => canonicalName(name) ?? name)
    .refine((name) => own.includes(name), `expected one of the sensor's models: ${own.join(', ')}`);
  const run = z.strictObject({
    key: text(500).optional(),
    models: z
      .array(model)
      .min(1)
      .default([...own]),
  });
  const restatement = run.extend({ start: time, end: time }).refine(({ start, end }) => {
    const [first, last] = [start, end].map((bound) => parseInstant(bound, 0));
    return !first || !last || first.time < asEnd(last);
  }, 'the start must come before the end');
  return z.strictObject({
    cursor: text(64 * 1024).optional(),
    readyUntil: (holds ? time : z.never('only a sensor with holds: true has this')).optional(),
    runs: z.array(run).max(MAX_REQUESTS).default([]),
    restatements: z.array(restatement).max(MAX_REQUESTS).default([]),
  });
}

export type Sensed = z.output<ReturnType<typeof resultOf>>;

export async function evaluateSensor(runner: Runner, sensor: SensorCode, cursor?: string | null): Promise<Sensed> {
  const { data, error } = resultOf(sensor).safeParse(
    await runner.run('sensor', sensor, { cursor: cursor ?? undefined }),
  );
  if (data) return data;
  const { path = [], message = '' } = error.issues[0] ?? {};
  const { file, line } = sensor;
  const where = ['its result', ...path.slice(0, 1).map(String)].join(', ');
  throw new CodeFailed({ file, line, where, message: message.replace(/^Invalid input: /, ''), isFinal: true });
}
