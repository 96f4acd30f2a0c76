// The processes of a run. Each is started here, and signalled by its own id.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { ensurePostgres } from '../../dist/src/local/postgres.js';
import { isAlive, isListening, LOOPBACK } from '../../dist/src/local/processes.js';
import { Services } from '../../dist/src/local/service.js';
import { ensureTemporal } from '../../dist/src/local/temporal.js';
import { serviceRecords } from '../rig/usage.mjs';
import { writeProject } from './project.mjs';
import { Relay } from './relay.mjs';

const WORKERS = 3;
/** A long freeze inside workflow code sets off the SDK's time limit there, and Node may abort on that. */
const NODE_ABORT = /async hook stack has become corrupted/;

/** Started again whenever it ends, as under a service manager. */
class Worker {
  isReady = false;
  isFrozen = false;
  #isWanted = true;

  constructor(name, postgres, temporal) {
    Object.assign(this, { name, postgres, temporal });
  }

  async keepRunning(program, folder, report) {
    for (; this.#isWanted; await sleep(200)) {
      const child = (this.child = spawn(process.execPath, [program], { cwd: folder }));
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', (data) => {
          appendFileSync(`${folder}.log`, data);
          if (this.wasFrozen && NODE_ABORT.test(data)) {
            this.isReady = false;
            report.count('setbacks', 'Node aborts a thawed worker', this.name);
          }
          this.isReady ||= !child.killed && /state: 'RUNNING'/.test(data);
        });
      const [code, signal] = await once(child, 'close');
      // One that starts during an outage says so and exits. One that is running must outlast it.
      if (this.isReady) report.violation(`${this.name} ended by itself, with ${signal ?? code}`);
      this.isReady = this.wasFrozen = false;
    }
  }

  kill(signal) {
    this.isReady = this.isFrozen = false;
    this.child.kill(signal);
  }

  async freeze(millis) {
    const { child } = this;
    const signal = (name) => child.exitCode === null && child.signalCode === null && process.kill(child.pid, name);
    this.isFrozen = this.wasFrozen = true;
    signal('SIGSTOP');
    await sleep(millis, undefined, { ref: false });
    signal('SIGCONT');
    if (this.child === child) this.isFrozen = false;
  }

  async stop() {
    this.#isWanted = false;
    this.kill('SIGKILL');
    await this.life;
    for (const relay of [this.postgres, this.temporal]) relay.close();
  }
}

export class Cluster {
  workers = [];

  constructor(root, dist) {
    Object.assign(this, { root, dist, services: new Services(root, () => undefined) });
  }

  async start(report) {
    this.url = await ensurePostgres(this.services, process.env);
    this.address = (await ensureTemporal(this.services, process.env)).address;
    this.pool = new pg.Pool({ connectionString: this.url, max: 2, application_name: 'chaos' });
    this.pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
    this.ports = { postgres: Number(new URL(this.url).port), temporal: Number(this.address.split(':')[1]) };
    for (let number = 1; number <= WORKERS; number++) {
      const [postgres, temporal] = [await Relay.to(this.ports.postgres), await Relay.to(this.ports.temporal)];
      const worker = new Worker(`worker${number}`, postgres, temporal);
      const folder = join(this.root, worker.name);
      writeProject(
        folder,
        {},
        {
          TIDEMARK_DATABASE_URL: Object.assign(new URL(this.url), { port: postgres.port }).href,
          TEMPORAL_ADDRESS: `${LOOPBACK}:${temporal.port}`,
        },
      );
      worker.life = worker.keepRunning(join(this.dist, 'worker.js'), folder, report);
      this.workers.push(worker);
    }
  }

  get healthyWorkers() {
    return this.workers.filter(({ isReady, isFrozen }) => isReady && !isFrozen);
  }

  /** Waits out any outage, so the statement must be safe to repeat. */
  async sql(text, values) {
    for (const deadline = Date.now() + 120_000; ; await sleep(200)) {
      try {
        return [await this.pool.query(text, values)].flat().at(-1).rows;
      } catch (error) {
        if (/^(2|42)/.test(error.code) || Date.now() > deadline) throw error;
      }
    }
  }

  /** Gives a function that signals the server, if it is up. Its keeper then starts it again. */
  async aimAt(name) {
    const [{ child }] = serviceRecords(this.root, name);
    if (!(await isListening(this.ports[name]))) return undefined;
    return (signal) => isAlive(child) && process.kill(child.pid, signal);
  }

  async stop() {
    await Promise.all(this.workers.map((worker) => worker.stop()));
    void this.pool?.end();
    await this.services.stopAll();
  }
}
