// The faults, and the moments at which they come.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../dist/src/local/processes.js';

const AMBUSH_MILLIS = 700;
const WRITE = /INSERT INTO|UPDATE tidemark|MERGE INTO|CREATE |DROP /;
const WRITE_OF_ROWS = /(INSERT|MERGE) INTO "?tidemark_data/;

/** By name, whether a worker's message to PostgreSQL is the moment. */
const MOMENTS = {
  'in a transaction': (text, link) => link.hasWritten,
  'before COMMIT': (text, link) => link.hasWritten && text.includes('COMMIT\0'),
  'after COMMIT': (text, link) => link.hasWritten && text.includes('COMMIT\0'),
  "after a batch's COMMIT": (text, link) => link.hasWrittenRows && text.includes('COMMIT\0'),
};

/** Calls `strike` when a healthy worker's message matches, before the server has it. Gives false if none does in time. */
export function ambush(cluster, matches, strike, millis) {
  return new Promise((resolve) => {
    let isArmed = true;
    const disarm = (hasStruck) => {
      isArmed = false;
      clearTimeout(timer);
      resolve(hasStruck);
    };
    const timer = setTimeout(disarm, millis, false);
    for (const worker of cluster.workers)
      worker.postgres.onMessage = (data, link) => {
        const text = data.toString('latin1');
        if (text.includes('BEGIN ISOLATION')) link.hasWritten = link.hasWrittenRows = false;
        if (isArmed && cluster.healthyWorkers.includes(worker) && matches(text, link)) {
          disarm(true);
          strike(worker, link, data);
        }
        link.hasWritten ||= WRITE.test(text);
        link.hasWrittenRows ||= WRITE_OF_ROWS.test(text);
      };
  });
}

const ofWorker = (strike) => (cluster, random) =>
  cluster.healthyWorkers.length > 1 && ((worker) => strike(worker, random));
const ofServer = (name, signal) => async (cluster) => {
  const send = await cluster.aimAt(name);
  return send && (() => send(signal));
};

/**
 * `aim` gives the blow, or nothing if its target is down already. A fault that `severs` loses the message that it
 * meets, or the answer to it.
 */
const FAULTS = {
  'kill a worker': { weight: 6, severs: true, aim: ofWorker((worker) => worker.kill('SIGKILL')) },
  'stop a worker': { weight: 1, aim: ofWorker((worker) => worker.kill('SIGTERM')) },
  'freeze a worker briefly': { weight: 5, aim: ofWorker((worker, { below }) => worker.freeze(500 + below(3000))) },
  'freeze a worker past its heartbeat': { weight: 2, aim: ofWorker((worker) => worker.freeze(13_000)) },
  'kill Temporal': { weight: 1, aim: ofServer('temporal', 'SIGKILL') },
  'kill PostgreSQL': { weight: 1, severs: true, aim: ofServer('postgres', 'SIGKILL') },
  // Every backend exits at once, with no checkpoint, and the next start replays the log.
  'crash PostgreSQL': { weight: 2, severs: true, aim: ofServer('postgres', 'SIGQUIT') },
  'cut a connection to PostgreSQL': { weight: 20, severs: true, needsMoment: true, aim: () => () => undefined },
  // Most commits are of a job's records, so chance alone seldom meets the one that matters most.
  "lose the answer to a batch's COMMIT": {
    weight: 8,
    severs: true,
    needsMoment: true,
    only: "after a batch's COMMIT",
    aim: () => () => undefined,
  },
  "cut a worker's connections to PostgreSQL": { weight: 6, severs: true, aim: () => (w) => w.postgres.cutAll() },
  "cut a worker's connections to Temporal": { weight: 4, aim: () => (worker) => worker.temporal.cutAll() },
};

/** Gives the moment at which it struck, or nothing if it found no target. */
async function inflict(cluster, { aim, severs, needsMoment, only }, random) {
  const moment = only ?? random.pick(Object.keys(MOMENTS));
  const blow = await aim(cluster, random);
  if (!blow) return undefined;
  const strike = (worker, link, data) => {
    if (severs && moment.startsWith('after')) link.send(data);
    if (severs) link.cut();
    blow(worker);
  };
  if (await ambush(cluster, MOMENTS[moment], strike, AMBUSH_MILLIS)) return moment;
  const worker = random.pick(cluster.healthyWorkers);
  if (needsMoment || !worker) return undefined;
  blow(worker);
  return 'at any time';
}

/**
 * Only faults that hit something are counted. Without a pause they would hold one plan up for most of a run, so after
 * each burst they wait until a plan has entered another phase.
 */
export async function injectFaults({ cluster, report, random }, workload, { faults, gap, burst, patience }, signal) {
  const draws = random('faults');
  const weights = Object.fromEntries(Object.entries(FAULTS).map(([name, { weight }]) => [name, weight]));
  const deck = random('deck').deal(weights);
  for (let count = 0, moves = workload.planMoves; count < faults && !signal.aborted; count++) {
    if (count > 0 && count % burst === 0) {
      if (!(await waitUntil(() => signal.aborted || workload.planMoves > moves, patience * 1000)))
        report.violation(`Stuck: no plan has moved in the ${patience} s since the last fault`);
      moves = workload.planMoves;
    }
    const name = deck.next().value;
    let moment;
    while (!signal.aborted && !(moment = await inflict(cluster, FAULTS[name], draws))) await sleep(100);
    if (moment) report.count('faults', name, `${count + 1}, ${moment}`);
    await sleep(draws.below(2 * gap + 1));
  }
}
