import { Relay } from '../../bench/chaos/relay.mjs';
import { connect } from '../../src/index.ts';
import { defer, eventually } from '../support/folder.ts';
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

test('a job that is stored, and whose workflow is never started, does not stay open', async () => {
  const box = await project();
  await box.deploy();
  const temporal = await relayTo(process.env.TEST_TEMPORAL_ADDRESS.split(':')[1]);
  box.write({ '.env': `WAREHOUSE=${box.relayedUrl}\nTEMPORAL_ADDRESS=127.0.0.1:${temporal.port}\n` });
  const client = await connect({ project: box.root });
  defer(() => client.close());
  const onceStored = (strike) => {
    let isStored = false;
    box.postgres.onMessage = (data, link) => {
      isStored ||= data.includes('INSERT INTO tidemark.jobs');
      if (!isStored || !data.includes('COMMIT\0')) return;
      isStored = false;
      strike(link, data);
    };
  };
  const expectClosed = async (type) =>
    expect((await box.tidemark.jobs())[0]).toMatchObject({
      type,
      phase: 'failed',
      error: expect.stringContaining('could not be started'),
    });

  onceStored((link, commit) => {
    link.send(commit);
    link.cut();
  });
  await expect(client.run('prod')).rejects.toThrow('connection to PostgreSQL was lost');
  await expectClosed('run');

  box.model('s.b', 'kind FULL', 'SELECT 1 AS one');
  onceStored(() => temporal.close());
  await expect(client.apply(await client.plan('prod'))).rejects.toThrow('Cannot reach Temporal');
  await expectClosed('plan');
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
