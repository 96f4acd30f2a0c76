// A tidemark worker. To run one in a project of your own, copy this file and import from 'tidemark/worker'.
// It is a Temporal worker with TidemarkPlugin; docs/plugin.md shows how to add that to a worker of your own.
// TEMPORAL_ADDRESS names the server; the project's config.yaml, or TIDEMARK_DATABASE_URL, names the warehouse.
import { runWorker } from './src/worker/run.ts';

await runWorker({ project: process.argv[2] ?? '.', onNotice: console.error });
