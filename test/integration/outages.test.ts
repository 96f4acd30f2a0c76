import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Relay } from '../../bench/chaos/relay.mjs';
import { connect } from '../../src/index.ts';
import { CLI, defer, eventually } from '../support/folder.ts';
import { sandbox } from '../support/sandbox.ts';

async function relayTo(port) {
  const relay = await Relay.to(Number(port));
  defer(() => relay.close());
  return relay;
}

async function project() {
  const box = await sandbox();
  box.model('s.a', 'kind FULL', 'SELECT id FROM raw.events');
  box.postgres = await relayTo(new URL(box.url).port);
  box.relayedUrl = Object.assign(new URL(box.url), { port: box.postgres.port }).href;
  return box;
}

test('whenever a command dies or loses a server, its job runs or leaves no trace', async () => {
  const box = await project();
  await box.deploy();
  const temporal = await relayTo(process.env.TEST_TEMPORAL_ADDRESS.split(':')[1]);
  box.write({ '.env': `WAREHOUSE=${box.relayedUrl}\nTEMPORAL_ADDRESS=127.0.0.1:${temporal.port}\n` });
  const client = await connect({ project: box.root });
  defer(() => client.close());
  /** Strikes at the first message with this text, from the one that stores a job on. */
  const at = (text, strike) => {
    let id;
    box.postgres.onMessage = (data, link) => {
      if (data.includes('INSERT INTO tidemark.jobs')) [id] = /(plan|run)_\w{10}/.exec(data);
      if (!id || !data.includes(text)) return;
      box.postgres.onMessage = () => undefined;
      strike(link, data, id);
    };
  };
  const killedAtCommit = async (isCommitSent) => {
    const command = spawn(process.execPath, [CLI, 'run'], { cwd: box.root });
    let runId;
    at('COMMIT\0', (link, commit, id) => {
      command.kill('SIGKILL');
      if (isCommitSent) link.send(commit);
      link.cut();
      runId = id;
    });
    await once(command, 'exit');
    return runId;
  };

  const [lost, kept] = [await killedAtCommit(false), await killedAtCommit(true)];
  await eventually(
    async () => (await box.value(`SELECT phase FROM tidemark.jobs WHERE id = '${kept}'`)) === 'completed',
  );

  at('COMMIT\0', (link, commit) => {
    link.send(commit);
    link.cut();
  });
  const run = await client.run('prod');
  await run.result();

  // The workflow has started, and must wait for a commit that is slow.
  at('COMMIT\0', (link, commit) => {
    const { send } = link;
    link.send = () => setTimeout(() => (link.send = send)(commit), 700);
  });
  expect(await (await client.run('prod')).result()).toMatchObject({ phase: 'completed', notice: null });

  box.model('s.b', 'kind FULL', 'SELECT 1 AS one');
  at('INSERT', () => temporal.close());
  await expect(client.apply(await client.plan('prod'))).rejects.toThrow('Cannot reach Temporal');

  const orphan = (await box.temporal()).workflow.getHandle(run.workflowId.replace(run.id, lost));
  await expect(orphan.result()).rejects.toMatchObject({ cause: { message: expect.stringContaining('never stored') } });
  expect((await box.tidemark.jobs()).map(({ phase }) => phase)).toEqual([
    'completed',
    'completed',
    'completed',
    'promoted',
  ]);
});

test('a worker that freezes while it ends a job does not hold up the others for long', async () => {
  const box = await project();
  const frozen = await box.startWorker({ WAREHOUSE: box.relayedUrl });
  box.postgres.onMessage = (data) => {
    if (data.includes('finished_at = clock_timestamp()')) frozen.kill('SIGSTOP');
  };
  const plan = await box.apply();
  await eventually(() => frozen.killed);
  await box.startWorker();
  // Well within the two minutes after which PostgreSQL ends a batch that has gone quiet.
  await eventually(async () => (await box.tidemark.jobs())[0].finishedAt, 80_000);
  expect((await plan.result()).phase).toBe('promoted');
});
