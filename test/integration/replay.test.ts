import { readdirSync, readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { TidemarkPlugin } from '../../src/index.ts';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  telemetryOptions: { logging: { forward: {} } },
  shutdownSignals: [],
});

const FOLDER = 'test/fixtures/histories';
const recorded = readdirSync(FOLDER).map((file) => readFileSync(`${FOLDER}/${file}`, 'utf8'));
const typeOf = (text) => JSON.parse(text).history.events[0].workflowExecutionStartedEventAttributes.workflowType.name;

test('each workflow has a history; `npm run record-histories` records them', () => {
  const exported = readFileSync('workflows/index.ts', 'utf8').match(/\btidemark[A-Z]\w+/g);
  expect(new Set(recorded.map(typeOf))).toEqual(new Set(exported));
});

test('recorded histories replay, and an altered one does not', async () => {
  const altered = recorded.find((text) => typeOf(text) === 'tidemarkJanitor').replace('tidemarkSweep', 'tidemarkOther');
  const histories = [...recorded, altered].map((text) => JSON.parse(text));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ plugins: [new TidemarkPlugin()] }, histories))
    errors.push(error);
  expect(errors).toEqual([
    ...recorded.map(() => undefined),
    expect.objectContaining({ name: 'DeterminismViolationError' }),
  ]);
});
