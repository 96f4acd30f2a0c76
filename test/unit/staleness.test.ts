import { spreadStaleness } from '../../src/plan/staleness.ts';
import { DAWN, FOREVER } from '../../src/time/span.ts';

const at = (text) => Date.parse(`2026-${text}:00Z`);
const table = (model, unit, feeders = {}, relation = model) => ({ relation, model, unit, feeders });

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
