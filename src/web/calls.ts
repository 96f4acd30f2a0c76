// All that the page can ask for and do. It takes its types from here.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { TidemarkError } from '../errors.ts';
import type { Plan, Tidemark } from '../index.ts';

export interface Call<Input = never, Output = unknown> {
  readonly run: (input: Input) => Promise<Output>;
  /** The same, for input that has not been checked. */
  readonly answer: (input: unknown) => Promise<Output>;
}

function call<Shape extends z.ZodRawShape, Output>(
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape>>) => Promise<Output>,
): Call<z.output<z.ZodObject<Shape>>, Output> {
  const schema = z.object(shape);
  return {
    run,
    answer: (input) => {
      const { data, error } = schema.safeParse(input);
      if (error) throw new TidemarkError(z.prettifyError(error));
      return run(data);
    },
  };
}

const text = z.string().refine((value) => !value.includes('\0'), 'It holds a NUL character.');
const [id, name, env] = [text, text, text.optional()];
const count = (most: number) => z.coerce.number().int().min(1).max(most);

const KEPT_PREVIEWS = 8;

export function callsOf(tidemark: Tidemark, readOnly: boolean) {
  /** So that what starts is the very plan that was shown. */
  const previews = new Map<string, Plan>();

  const reads = {
    site: call({}, async () => ({
      ...tidemark.identity,
      readOnly,
      environments: await tidemark.environments(),
      waiting: (await tidemark.jobs({ limit: 0 })).filter(({ phase }) => phase === 'awaiting_approval'),
    })),
    assets: call({ env, select: text.optional() }, (input) =>
      tidemark.assets(input.env, { selectModels: input.select ? [input.select] : [] }),
    ),
    asset: call({ env, name, batches: count(1000).optional() }, (input) =>
      tidemark.asset(input.name, input.env, { batches: input.batches }),
    ),
    materializations: call({ env, name }, (input) =>
      tidemark.materializations(input.name, { environment: input.env, limit: 25 }),
    ),
    lineage: call({ env: text, name }, (input) => tidemark.lineage(input.name, { environment: input.env })),
    restatement: call({ env, name, start: text.optional(), end: text.optional() }, async (input) => {
      const plan = await tidemark.plan(input.env, { restateModels: [input.name], start: input.start, end: input.end });
      const previewId = randomUUID();
      previews.set(previewId, plan);
      for (const old of [...previews.keys()].slice(0, -KEPT_PREVIEWS)) previews.delete(old);
      return { previewId, plan };
    }),
    quality: call({ env, feed: text.optional(), end: text.optional(), days: count(366) }, (input) =>
      tidemark.quality(input.env, input),
    ),
    evidence: call({ env, feed: name, day: text }, (input) => tidemark.qualityOf(input.feed, input.day, input.env)),
    activity: call({ limit: count(5000), type: z.enum(['plan', 'run']) }, (input) => tidemark.activity(input)),
    schedules: call({}, () => tidemark.schedules.list()),
    job: call({ id }, async (input) => {
      const handle = await tidemark.job(input.id);
      return { plan: await handle.summary(), graph: await handle.graph(), url: (await handle.url()) ?? null };
    }),
    progress: call({ id }, async (input) => (await tidemark.job(input.id)).progress()),
    checks: call({ id }, async (input) => (await tidemark.job(input.id)).checks()),
    samples: call({ id, name }, async (input) => {
      const { environment } = await (await tidemark.job(input.id)).progress();
      return tidemark.tableDiff(environment, input.id, { model: input.name, showSample: true, limit: 10 });
    }),
    // Apart from the progress, since it waits for Temporal.
    notice: call({ id }, async (input) => ({ notice: (await (await tidemark.job(input.id)).status()).notice })),
  };

  const actions = {
    decide: call({ id, verdict: z.enum(['approve', 'reject']), comment: text.optional() }, async (input) => {
      await (await tidemark.job(input.id))[input.verdict]({ comment: input.comment?.trim() || undefined });
    }),
    control: call({ id, action: z.enum(['pause', 'resume', 'cancel']) }, async (input) => {
      await (await tidemark.job(input.id))[input.action]();
    }),
    schedule: call({ env: text.nullable(), sla: z.boolean(), action: z.enum(['pause', 'resume']) }, (input) =>
      tidemark.schedules[input.action](input.env ?? { janitor: true }, { sla: input.sla }),
    ),
    restate: call({ previewId: text }, async ({ previewId }) => {
      const plan = previews.get(previewId);
      if (!plan) throw new TidemarkError('That preview has been started or is too old. Select the range again.');
      previews.delete(previewId);
      const handle = await tidemark.apply(plan).catch((error: unknown) => {
        previews.set(previewId, plan);
        throw error;
      });
      return { id: handle.id };
    }),
  };
  return { reads, actions };
}

export type Calls = ReturnType<typeof callsOf>;
