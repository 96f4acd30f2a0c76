import { sandbox } from '../support/sandbox.ts';

// What SQLMesh 0.231 builds on December 31 at 06:30, and then a day later. Each batch is "start/end", the end excluded.
const CASES = {
  daily: ['start 2020-12-28', ['12-28/12-31'], ['12-31/01-01']],
  in_twos: ['start 2020-12-28', ['12-28/12-30', '12-30/12-31'], ['12-31/01-01'], 2],
  at_eight: ["start 2020-12-28, cron '0 8 * * *'", ['12-28/12-30'], ['12-30/12-31']],
  hourly: ["start 2020-12-28, cron '@hourly'", ['12-28/12-31 06'], ['12-31 06/01-01 06']],
  in_hours: ["start 2020-12-28, interval_unit 'hour'", ['12-28/12-31'], ['12-31/01-01']],
  weekly: ["start 2020-12-20, cron '@weekly'", ['12-20/12-27'], []],
  monthly: ["start 2020-10-15, cron '@monthly'", ['10-01/12-01'], ['12-01/01-01']],
  late_start: ["start '2020-12-28 13:00:00'", ['12-28/12-31'], ['12-31/01-01']],
  ended: ['start 2020-12-28, end 2020-12-29', ['12-28/12-30'], []],
};

test('the batches of a plan and of the next run are those of SQLMesh', async () => {
  const box = await sandbox({ sql: '' });
  const cases = Object.entries(CASES);
  for (const [name, [header, , , size = 1000]] of cases) {
    // With a size, a batch is never split to save work after a crash.
    const kind = `kind INCREMENTAL_BY_TIME_RANGE (time_column first, batch_size ${size})`;
    box.model(
      `s.${name}`,
      `${kind}, ${header}`,
      "SELECT @start_dt AS first, @end_dt + interval '1 microsecond' AS after",
    );
  }
  const clock = (column) => `replace(to_char(${column} AT TIME ZONE 'UTC', 'MM-DD HH24'), ' 00', '')`;
  const batchesOf = async (name) =>
    (await box.sql(`SELECT ${clock('first')} || '/' || ${clock('after')} FROM s.${name} ORDER BY first`)).flat();

  await box.deploy('prod', { executionTime: '2020-12-31 06:30' });
  for (const [name, [, first]] of cases) expect([name, await batchesOf(name)]).toEqual([name, first]);
  expect((await box.run('2021-01-01 06:30')).phase).toBe('completed');
  for (const [name, [, first, next]] of cases)
    expect([name, await batchesOf(name)]).toEqual([name, [...first, ...next]]);
});
