// A team's own worker, with tidemark added: TEMPORAL_ADDRESS=HOST:PORT node examples/worker/worker.mjs [PROJECT]
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { TidemarkPlugin } from 'tidemark';

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const worker = await Worker.create({
  connection,
  taskQueue: 'reports',
  workflowsPath: fileURLToPath(new URL('workflows.mjs', import.meta.url)),
  activities: { sendReport: async (day) => `Sent the report for ${day}.` },
  plugins: [new TidemarkPlugin({ project: process.argv[2] ?? '.' })],
});
console.log('Worker ready.');
await worker.run();
await connection.close();
