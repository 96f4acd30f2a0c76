import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { connect } from '../../src/index.ts';
import { MIGRATIONS } from '../../src/state/migrations/index.ts';
import { defer, Folder } from './folder.ts';
import { spare, spawnWorker } from './workers.ts';

/** Models start on 2026-01-01, so at this time the 1st to the 5th are due. */
export const DAY_6 = '2026-01-06';

/** Three rows a day through January: id, day, kind and amount. */
export const EVENTS = `
  CREATE SCHEMA raw;
  CREATE TABLE raw.events AS
  SELECT id, DATE '2026-01-01' + (id - 1) / 3 AS day, (ARRAY['a', 'b', 'c'])[1 + id % 3] AS kind, (id * 10)::numeric(6, 2) AS amount
  FROM generate_series(1, 93) AS id`;

export const DAILY = 'kind INCREMENTAL_BY_TIME_RANGE (time_column day)';
export const ONE_BY_ONE = 'kind INCREMENTAL_BY_TIME_RANGE (time_column day, batch_size 1)';
export const IN_BATCH = 'day BETWEEN @start_date AND @end_date';

const AS_TEXT = { getTypeParser: () => (value) => value };

/** Runs SQL on the test server, outside any sandbox's database. */
export async function administer(text) {
  const client = new pg.Client(process.env.TEST_DATABASE_URL);
  await client.connect();
  await client.query(text).finally(() => client.end());
}

function claimDatabaseName() {
  const fresh = `test_${randomBytes(6).toString('hex')}`;
  if (spare.isClaimed) return fresh;
  spare.isClaimed = true;
  defer(() => (spare.isClaimed = false));
  return (spare.database ??= fresh);
}

/** A project with a database of its own, on the suite's real PostgreSQL and Temporal. */
class Sandbox extends Folder {
  database = claimDatabaseName();
  url = process.env.TEST_DATABASE_URL.replace('/postgres?', `/${this.database}?`);
  workers = [];

  /** Writes config.yaml, with these lines added. */
  configure(extra = '') {
    this.write({
      'config.yaml': `gateways:\n  main:\n    connection:\n      url: "{{ env_var('WAREHOUSE') }}"\nmodel_defaults:\n  dialect: postgres\n  start: 2026-01-01\n${extra}\n`,
      '.env': `WAREHOUSE=${this.url}\nTEMPORAL_ADDRESS=${process.env.TEST_TEMPORAL_ADDRESS}\n`,
    });
  }

  /** A connection of its own. Its `sql` gives the last statement's rows, as arrays of text. */
  async session() {
    const client = new pg.Client(this.url);
    client.on('error', () => undefined);
    await client.connect();
    defer(() => client.end());
    const sql = async (text) => [await client.query({ text, rowMode: 'array', types: AS_TEXT })].flat().at(-1).rows;
    return { client, sql };
  }

  async value(text) {
    return (await this.sql(text))[0]?.[0];
  }

  async count(relation) {
    return Number(await this.value(`SELECT count(*) FROM ${relation}`));
  }

  async exists(relation) {
    return (await this.value(`SELECT to_regclass(${pg.escapeLiteral(relation)})`)) !== null;
  }

  async newRole() {
    const role = `role_${randomBytes(4).toString('hex')}`;
    await this.sql(`CREATE ROLE ${role} LOGIN PASSWORD 'secret'`);
    return role;
  }

  /** A worker process, once it is ready. */
  async startWorker(env = {}, ...args) {
    const worker = spawnWorker(this.root, env, args);
    defer(() => worker.stop());
    this.workers.push(worker);
    await worker.ready;
    return worker;
  }

  /** Takes over the spare worker if it was started with the same settings, or else starts the next spare. */
  async borrowWorker() {
    const hasCode = readdirSync(this.root).some((name) => /\.[cm]?[jt]s$/.test(name));
    const files = ['config.yaml', '.env'].map((name) => join(this.root, name));
    if (this.database !== spare.database || hasCode || !files.every(existsSync)) return this.startWorker();
    const settings = files.map((file) => readFileSync(file, 'utf8')).join();
    if (spare.worker?.killed === false && spare.settings === settings && !(await this.exists('tidemark.warehouse'))) {
      await this.sql(`BEGIN; CREATE SCHEMA tidemark; CREATE SCHEMA tidemark_data; ${MIGRATIONS.join(';')};
        UPDATE tidemark.warehouse SET id = '${spare.warehouseId}', schema_version = ${MIGRATIONS.length}; COMMIT`);
    } else {
      await spare.worker?.stop();
      Object.assign(spare, { settings, worker: spawnWorker(this.root) });
      await spare.worker.ready;
      spare.warehouseId = await this.value('SELECT id FROM tidemark.warehouse');
    }
    this.workers.push(spare.worker);
    // Its open workflows would go on in the next test.
    defer(async () => {
      const isIdle = await this.count('tidemark.jobs WHERE finished_at IS NULL').then(
        (open) => open === 0,
        () => false,
      );
      if (!isIdle) await spare.worker.stop();
    });
  }

  plan(environment = 'prod', options = {}) {
    return this.tidemark.plan(environment, { executionTime: DAY_6, ...options });
  }

  /** Plans and applies, and gives the handle. The first use starts a worker. */
  async apply(environment = 'prod', options = {}) {
    const plan = await this.plan(environment, options);
    if (this.workers.length === 0) await this.borrowWorker();
    return this.tidemark.apply(plan, { allowNoWorker: true, ...options });
  }

  /** Plans, applies and waits. Throws unless the plan is promoted. */
  async deploy(environment = 'prod', options = {}) {
    return (await this.apply(environment, options)).result();
  }

  /** Runs and waits, and gives the last status whatever the outcome. */
  async run(executionTime, { environment = 'prod', ...options } = {}) {
    return (await this.tidemark.run(environment, { executionTime, allowNoWorker: true, ...options })).wait();
  }

  /** The SDK's own client, as a user's script or the Temporal UI would use it. */
  async temporal() {
    const connection = await Connection.connect({ address: process.env.TEST_TEMPORAL_ADDRESS });
    defer(() => connection.close());
    return new Client({ connection });
  }
}

/** All of it is removed after the test. `sql` runs first, and defaults to EVENTS. */
export async function sandbox({ sql = EVENTS, config = '', files = {} } = {}) {
  const box = new Sandbox(files);
  await administer(`CREATE DATABASE ${box.database}`);
  defer(() => administer(`DROP DATABASE ${box.database} WITH (FORCE)`));
  box.configure(config);
  box.sql = (await box.session()).sql;
  if (sql) await box.sql(sql);
  box.tidemark = await connect({ project: box.root });
  defer(() => box.tidemark.close());
  return box;
}

/** A plan's changes, as { model: change }. */
export const changesOf = ({ changes }) => Object.fromEntries(changes.map(({ model, change }) => [model, change]));

/** The models that a plan builds, sorted. */
export const builtBy = ({ backfills }) => backfills.map(({ model }) => model).sort();

/** Each model's state in a job's status, as { model: state }. */
export const statesOf = ({ models }) => Object.fromEntries(models.map(({ model, state }) => [model, state]));
