import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { ensurePostgres } from '../../dist/src/local/postgres.js';
import { Services } from '../../dist/src/local/service.js';
import { ensureTemporal } from '../../dist/src/local/temporal.js';

/** One PostgreSQL and one Temporal for the whole suite, started as they are for a user. */
export default async function startServers() {
  // The tests must never reach servers of the developer's own.
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_|PG|SQLMESH__|TIDEMARK_(DATABASE_URL|USER|_))/.test(name)) delete process.env[name];
  }
  const root = mkdtempSync(join(tmpdir(), 'tidemark-test-'));
  process.env.TEMPORAL_CONFIG_FILE = join(root, 'no-profiles.toml');
  process.env.TEST_ROOT = root;

  const services = new Services(root, (message) => console.error(message));
  process.env.TEST_DATABASE_URL = await ensurePostgres(services, process.env);
  process.env.TEST_TEMPORAL_ADDRESS = (await ensureTemporal(services, process.env)).address;

  const admin = new pg.Client(process.env.TEST_DATABASE_URL);
  await admin.connect();
  await admin.query('ALTER SYSTEM SET fsync = off');
  await admin.query('SELECT pg_reload_conf()');
  await admin.end();
}
