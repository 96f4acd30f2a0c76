// A tidemark worker. To run one in a project of your own, copy this file and import from 'tidemark/worker'.
// TEMPORAL_ADDRESS names the server; the project's config.yaml, or TIDEMARK_DATABASE_URL, names the warehouse.
import { runWorker } from './src/temporal/worker.ts';

await runWorker({ project: process.argv[2] ?? '.', onNotice: console.error });
