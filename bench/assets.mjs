// How fast an asset's rows reach their table, and what memory that takes.
// Usage: npm run setup && node bench/assets.mjs [ROWS...]
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { timed, withServers } from './rig.mjs';

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1_000_000, 5_000_000];
const asset = (rows) => `
  import { column, daily, defineAsset } from 'tidemark';
  import { z } from 'zod';
  export default defineAsset({
    name: 'bench.orders',
    partitions: daily({ timeColumn: 'at', start: '2026-01-01', end: '2026-01-01' }),
    row: z.object({ id: z.int(), at: z.iso.datetime(), code: z.string(), amount: column('numeric(10, 2)'), paid: z.boolean() }),
    async *materialize({ interval, metadata }) {
      const start = Date.parse(interval.start);
      for (let id = 0; id < ${rows}; id++)
        yield { id, at: new Date(start + id).toISOString(), code: 'order ' + id, amount: (id % 90000) / 100, paid: id % 3 > 0 };
      const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
      metadata({ megabytes: Math.round(maxRSS / 1024), cpu: (userCPUTime + systemCPUTime) / 1e6 });
    },
  });`;

await withServers((inProject) =>
  inProject(async ({ project, tidemark, deploy, workerMegabytes }) => {
    // The first waits for the worker to start.
    for (const [i, rows] of [1, 2, ...sizes].entries()) {
      writeFileSync(join(project, 'models/orders.ts'), asset(rows));
      let peak = 0;
      const watch = setInterval(() => (peak = Math.max(peak, workerMegabytes())), 500);
      const seconds = await timed(deploy).finally(() => clearInterval(watch));
      const [{ metadata }] = await tidemark.materializations('bench.orders');
      if (i > 0)
        console.log(
          `${rows} rows: ${seconds.toFixed(2)} s, ${Math.round(rows / seconds)} a second; the code's process ${metadata.megabytes} MB and ${metadata.cpu.toFixed(1)} s of CPU, the worker ${peak} MB`,
        );
    }
  }),
);
