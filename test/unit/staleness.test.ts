import { spreadStaleness } from '../../src/plan/staleness.ts';
import { DAWN, FOREVER } from '../../src/time/span.ts';

const at = (text) => Date.parse(`2026-${text}:00Z`);
const table = (model, unit, feeders = {}, relation = model) => ({
  relation,
  model,
  axis: unit && { unit, zone: 'UTC', isLocal: false },
  feeders,
});

test('staleness widens to whole intervals, runs on where a reader looks back, and stops below a FULL table', () => {
  const tables = [
    table('hours', 'hour'),
    table('days', 'day', { hours: true }),
    table('days', 'day', { hours: true }, 'days in another version'),
    table('months', 'month', { days: true }),
    table('running', 'day', { days: false }),
    table('total', null, { months: false }),
    table('copy of total', null, { total: false }),
    table('history of total', 'day', { total: false }),
    table('unrelated', 'day'),
  ];
  const seed = [{ start: at('03-05T10:00'), end: at('03-05T11:00') }];
  const day = [{ start: at('03-05T00:00'), end: at('03-06T00:00') }];
  expect(Object.fromEntries(spreadStaleness(tables, { refills: new Map([['hours', seed]]) }).stale)).toEqual({
    hours: seed,
    days: day,
    'days in another version': day,
    months: [{ start: at('03-01T00:00'), end: at('04-01T00:00') }],
    running: [{ start: at('03-05T00:00'), end: FOREVER }],
    total: [{ start: DAWN, end: FOREVER }],
    'copy of total': [{ start: DAWN, end: FOREVER }],
  });
});

test('versions that read each other in a circle come to rest', () => {
  const tables = [table('a', 'day', { b: true }), table('b', 'month', { a: true })];
  const { stale } = spreadStaleness(tables, {
    refills: new Map([['a', [{ start: at('03-05T00:00'), end: at('03-06T00:00') }]]]),
  });
  expect(stale.get('a')).toEqual([{ start: at('03-01T00:00'), end: at('04-01T00:00') }]);
});

test('local values reach a reader in another zone as instants and as written, through a FULL table too', () => {
  const inTokyo = (model, feeders) => ({ ...table(model, null, feeders), axis: { unit: 'hour', zone: 'Asia/Tokyo' } });
  const tables = [
    { ...table('dates', null), axis: { unit: 'day', zone: 'UTC', isLocal: true } },
    table('instants', 'day'),
    table('copy', null, { dates: false }),
    inTokyo('of dates', { dates: true }),
    inTokyo('of copy', { copy: true }),
    inTokyo('of instants', { instants: true }),
  ];
  const restatement = { names: ['dates', 'instants'], start: '2026-03-05', end: '2026-03-05', executionTime: 0 };
  const bothWays = [{ start: at('03-04T15:00'), end: at('03-06T00:00') }];
  expect(Object.fromEntries(spreadStaleness(tables, { restatement }).stale)).toMatchObject({
    'of dates': bothWays,
    'of copy': bothWays,
    'of instants': [{ start: at('03-05T00:00'), end: at('03-06T00:00') }],
  });
});
