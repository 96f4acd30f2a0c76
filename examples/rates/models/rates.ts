import { column, daily, defineAsset } from 'tidemark';
import { z } from 'zod';

export default defineAsset({
  name: 'finance.rates',
  description: 'What a euro buys, in the currencies that we trade.',
  group: 'treasury',
  owners: ['data-platform'],
  tags: ['external'],
  deps: ['finance.currencies'],
  partitions: daily({ timeColumn: 'day', start: '2026-01-01' }),
  row: z.object({ day: z.iso.date(), currency: z.string().length(3), rate: column('numeric(10, 4)') }),
  grain: ['day', 'currency'],
  audits: ['unique_combination_of_columns(columns := (day, currency))'],
  retry: { attempts: 5, delay: '2 seconds' },
  timeout: '1 minute',
  concurrency: { pool: 'bank', limit: 2 },

  async *materialize({ interval, query, resources, signal, metadata }) {
    const day = interval.start.slice(0, 10);
    const traded = new Set((await query('SELECT code FROM finance.currencies')).map(({ code }) => code));
    const offered = await resources.bank.get<{ currency: string; rate: string }[]>(`/rates/${day}`, signal);
    metadata({ offered: offered.length });
    for (const { currency, rate } of offered) if (traded.has(currency)) yield { day, currency, rate };
  },
});
