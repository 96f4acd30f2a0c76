// The users: two who plan, two who run, and one who calls the janitor, all at once through the public API.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { dateOf, LAST_DAY, writeProject } from './project.mjs';

const FIRST_DAYS = 4;
const OUTAGE = /Cannot reach|connection to PostgreSQL was lost|refused the connection|terminating connection/;
/** What tidemark rightly says to a user whom another user or the janitor has overtaken. */
const OVERTAKEN = /^There is no environment dev|has no deployment \w+ that is still kept/;

export class Workload {
  /** How many days are due. */
  days = FIRST_DAYS;
  /** How often a plan has been seen in a new phase. */
  planMoves = 0;
  #serial = 1;

  constructor(context) {
    Object.assign(this, context);
  }

  /** Gives nothing if the command is refused. Its author's name says what it deploys, even if its id never comes back. */
  async command(user, release, act) {
    const project = join(this.cluster.root, user);
    writeProject(project, release, {
      TIDEMARK_DATABASE_URL: this.cluster.url,
      TEMPORAL_ADDRESS: this.cluster.address,
      TIDEMARK_USER: release.version ? `${release.version}/${release.logic}` : user,
    });
    const { connect } = await import(pathToFileURL(join(this.cluster.dist, 'src/index.js')));
    const tidemark = await connect({ project });
    try {
      return await act(tidemark, { executionTime: dateOf(this.days), allowNoWorker: true });
    } catch (error) {
      if (OUTAGE.test(error.message) || /^No worker/.test(error.message))
        this.report.count('setbacks', 'outage', error.message);
      else if (OVERTAKEN.test(error.message)) this.report.count('setbacks', 'overtaken', error.message);
      else this.report.violation(`A command of ${user} failed: ${error.stack}`);
      await sleep(500);
    } finally {
      await tidemark.close();
    }
  }

  /** Starts a job, again if need be, and gives the phase in which it ends. Only the warehouse is asked, so no client helps it. */
  async job(name, user, release, start) {
    let handle;
    for (let tries = 0; !handle && tries < 5; tries++) handle = await this.command(user, release, start);
    for (let phase; handle && !this.abandoned.aborted; await sleep(200)) {
      const [job] = await this.cluster.sql('SELECT phase, finished_at FROM tidemark.jobs WHERE id = $1', [handle.id]);
      if (!job) return this.report.violation(`${handle.id} was accepted, and is gone`);
      if (handle.id.startsWith('plan') && job.phase !== phase) this.planMoves++;
      phase = job.phase;
      if (job.finished_at) {
        this.report.count('jobs', `${name}: ${job.phase}`, handle.id);
        return job.phase;
      }
    }
  }

  plan(name, user, release, { environment = 'prod', ...more } = {}) {
    return this.job(name, user, release, async (tidemark, options) =>
      tidemark.apply(await tidemark.plan(environment, { ...options, ...more }), options),
    );
  }

  run(user, environment = 'prod') {
    return this.job(`run of ${environment}`, user, {}, (tidemark, options) => tidemark.run(environment, options));
  }

  /** What prod has in its `deployment` or its `previous` one. A restatement's has the release that came before it. */
  async release(which = 'deployment') {
    const [release] = await this.cluster.sql(`
      SELECT own.id, split_part(job.requested_by, '/', 1)::int AS version, split_part(job.requested_by, '/', 2)::int AS logic
      FROM tidemark.environments JOIN tidemark.jobs AS own ON own.id = ${which}
      JOIN tidemark.jobs AS job ON job.environment = name AND job.promoted_at <= own.promoted_at
      WHERE name = 'prod' AND job.requested_by LIKE '%/%' ORDER BY job.promoted_at DESC LIMIT 1`);
    return release;
  }

  async changed(key) {
    return { ...(await this.release()), [key]: ++this.#serial };
  }

  /** Edits a few days of the source, and restates them until a plan gets through. */
  async restate(name, user, first, assignment) {
    const [start, end] = [dateOf(first), dateOf(first + 1)];
    await this.cluster.sql(`UPDATE raw.events SET ${assignment} WHERE day BETWEEN $1 AND $2`, [start, end]);
    const options = { restateModels: ['raw.events'], start, end };
    while (!this.abandoned.aborted && (await this.plan(name, user, {}, options)) !== 'promoted');
  }

  changes = {
    change: async (user) => this.plan('change', user, await this.changed('version')),
    forward: async (user) => this.plan('forward-only change', user, await this.changed('logic')),
    broken: async (user) => {
      const release = { ...(await this.changed('version')), isBroken: true };
      if ((await this.plan('change that fails its audit', user, release)) === 'promoted')
        this.report.violation('A plan that fails its audit was promoted');
    },
    preview: async (user, { pick }) => {
      const release = await this.changed(pick(['version', 'logic']));
      if ((await this.plan('change in dev', user, release, { environment: 'dev' })) !== 'promoted') return;
      await Promise.all([this.run(`${user}-dev`, 'dev'), this.plan('change from dev', user, release)]);
      await this.command(user, {}, (tidemark) => tidemark.invalidate('dev'));
    },
    revert: async (user) => {
      const previous = await this.release('previous');
      if (!previous) return;
      this.reverts.begun++;
      const phase = await this.job('revert', user, previous, async (tidemark, options) =>
        tidemark.apply(await tidemark.revert('prod', { ...options, to: previous.id }), options),
      );
      this.reverts.ended++;
      return phase;
    },
    correct: (user, { below }) => this.restate('restatement', user, below(this.days - 1), 'fix = fix + 1'),
    spoil: async (user, { below }) => {
      const first = below(this.days - 1);
      await this.restate('restatement of bad rows', user, first, 'is_spoiled = true');
      await this.restate('restatement', user, first, 'is_spoiled = false, fix = fix + 1');
    },
  };

  /** Ends when `signal` has come and each user's last job has ended. */
  async keepBusy(signal) {
    const repeat = async (user, pause, step) => {
      const random = this.random(user);
      for (; !signal.aborted; await sleep(random.below(pause))) await step(user, random);
    };
    const deck = this.random('changes').deal({
      change: 2,
      forward: 3,
      revert: 3,
      preview: 1,
      broken: 1,
      correct: 1,
      spoil: 1,
    });
    // Of two plans at once, the slower is superseded. Without a second try, a slow kind would seldom be promoted.
    const change = async (user, random) => {
      const make = this.changes[deck.next().value];
      if ((await make(user, random)) === 'superseded') await make(user, random);
    };
    await Promise.all([
      repeat('planners', 500, (_, random) =>
        Promise.all(
          (random.below(3) === 0 ? ['planner1', 'planner2'] : ['planner1']).map((user) => change(user, random)),
        ),
      ),
      ...['scheduler1', 'scheduler2'].map((user) =>
        repeat(user, 1000, () => {
          this.days = Math.min(this.days + 1, LAST_DAY - 100);
          return Promise.all([this.run(user), this.run(`${user}-rival`)]);
        }),
      ),
      repeat('janitor', 4000, async (user) => {
        const pass = await this.command(user, {}, (tidemark) => tidemark.janitor({ ignoreTtl: true }));
        if (pass) this.report.count('jobs', 'janitor: completed', `${pass.removed.length} removed`);
      }),
    ]);
  }
}
