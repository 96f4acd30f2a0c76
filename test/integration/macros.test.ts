import { createHash } from 'node:crypto';
import { builtBy, changesOf, DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

test('operators and embedded models give the right rows, and follow what they rest on', async () => {
  const box = await sandbox();
  box.write({
    'macros/width.ts': `import { defineMacro } from 'tidemark';
      export const width = defineMacro({ name: 'width', expand: ({ args, columns }) => columns(args[0]).length });`,
  });
  box.model(
    's.recent',
    'kind EMBEDDED',
    `SELECT @STAR(raw.events, exclude := [amount])\nFROM raw.events WHERE ${IN_BATCH}`,
  );
  box.model('s.picked', 'kind EMBEDDED', "SELECT * FROM s.recent\nWHERE kind = 'a'");
  box.model('s.daily', DAILY, 'SELECT @STAR(s.picked, p) FROM s.picked AS p');
  box.model('s.both', 'kind VIEW', "@UNION('distinct', s.daily, raw.events)");
  box.model('s.last', 'kind FULL', "@DEDUPLICATE(raw.events, [kind], ['id DESC'])");
  box.model('s.spine', 'kind FULL', "SELECT * FROM @DATE_SPINE('quarter', '2026-01-01', '2026-07-01') AS t");
  box.model(
    's.sums',
    'kind FULL',
    `SELECT @SAFE_DIV(1, 2) AS a, @SAFE_DIV(1, 0) AS b, @SAFE_DIV(12345678901234567890.12, 1)::numeric(30, 2) AS c,
       @SAFE_ADD(1, NULL::int) AS d, round(@HAVERSINE_DISTANCE(0, 0, 0, 1, 'km')) AS e, @width(s.both) AS f,
       @GENERATE_SURROGATE_KEY(1, NULL) AS g, @GENERATE_SURROGATE_KEY('x', hash_function := 'SHA256') AS h,
       @RESOLVE_TEMPLATE('@{catalog_name} @{schema_name}.@{table_name}') AS i`,
  );
  await box.deploy();
  const hash = (name, text) => createHash(name).update(text).digest('hex');
  const [sums] = await box.sql('SELECT * FROM s.sums');
  expect(sums.slice(0, 6)).toEqual(['0.5', null, '12345678901234567890.12', '1', '111', '3']);
  expect(sums.slice(6, 8)).toEqual([hash('md5', '1|_sqlmesh_surrogate_key_null_'), hash('sha256', 'x')]);
  expect(sums[8]).toMatch(new RegExp(`^${box.database} tidemark_data.sums_`));
  expect((await box.sql('SELECT id FROM s.daily ORDER BY id')).flat()).toEqual(['3', '6', '9', '12', '15']);
  expect((await box.sql('SELECT id FROM s.last ORDER BY id')).flat()).toEqual(['91', '92', '93']);
  expect((await box.sql('SELECT date_quarter FROM s.spine')).flat()).toEqual([
    '2026-01-01',
    '2026-04-01',
    '2026-07-01',
  ]);
  expect([await box.count('s.both'), await box.exists('s.picked')]).toEqual([93, false]);
  expect((await box.plan()).isEmpty).toBe(true);
  expect((await box.cli('render', 's.sums')).stdout).toContain('3 AS f');

  box.model('s.picked', 'kind EMBEDDED', "SELECT * FROM s.recent\nWHERE kind = 'b'");
  const edited = await box.plan();
  expect(builtBy(edited)).toEqual(['s.daily']);
  expect(edited.changes[0].reasons[0]).toBe('embeds s.picked, which changed');
  expect(edited.changes[0].diff).toMatch(/models\/s.picked.sql[^]*\+WHERE kind = 'b'/);

  box.model('s.picked', 'kind EMBEDDED', "SELECT * FROM s.recent\nWHERE kind = 'a'");
  await box.sql('ALTER TABLE raw.events ADD note text');
  const widened = await box.plan();
  expect(changesOf(widened)).toMatchObject({ 's.daily': 'direct', 's.both': 'direct', 's.sums': 'direct' });
  expect(widened.changes.find(({ model }) => model === 's.sums').diff).toMatch(/\(expanded\)[^]*4 AS f/);

  box.model(
    's.scaled',
    'kind EMBEDDED',
    "SELECT @STAR(s.last, exclude := [day, kind, amount, note, _w]), @VAR('k', 1) AS k FROM s.last",
  );
  box.model('s.tested', 'kind FULL', 'SELECT id * k AS n FROM s.scaled');
  box.write({
    'tests/test_embedded.yaml': `
      reader: { model: s.tested, vars: { k: 3 }, inputs: { s.last: [{ id: 2 }] }, outputs: { query: [{ n: 6 }] } }
      itself: { model: s.scaled, inputs: { s.last: [{ id: 2 }] }, outputs: { query: [{ id: 2, k: 1 }] } }`,
  });
  expect(await box.cli('test')).toMatchObject({ code: 0, output: expect.stringContaining('2 ') });
  box.write({ 'tests/test_embedded.yaml': null });

  box.model('s.inner', 'kind EMBEDDED', 'SELECT id,\n  amount::DOUBLE FROM raw.events');
  box.model('s.outer', 'kind FULL', 'SELECT * FROM s.inner');
  box.model('s.other', 'kind FULL', 'SELECT @EACH([id, nope], c ->\n  c\n  + 1 AS c), CAST(id AS STRING) FROM s.last');
  await expect(box.plan()).rejects.toThrow(
    /s.inner.sql:3: type "double" does not exist\n.*DOUBLE PRECISION[^]*s.other.sql:3: column "nope"/,
  );
  const info = await box.cli('info');
  expect([info.code, info.stderr]).toEqual([
    1,
    expect.stringMatching(/inner.sql:3: .*DOUBLE[^]*other.sql:4: .*STRING\n.*TEXT/),
  ]);
});

test('before_all, after_all and on_virtual_update run once, from what is stored', async () => {
  const box = await sandbox();
  const role = await box.newRole();
  const config = (factor) => `  on_virtual_update:
    - COMMENT ON VIEW @this_model IS 'switched'
before_all:
  - CREATE TABLE IF NOT EXISTS raw.log (n serial, what text)
  - CREATE OR REPLACE FUNCTION raw.scale(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * ${factor}'
  - INSERT INTO raw.log (what) VALUES ('before ' || @this_env)
after_all:
  - "@EACH(@schemas, s -> GRANT USAGE ON SCHEMA @{s} TO ${role})"
  - GRANT UPDATE ON s.other TO ${role}
  - INSERT INTO raw.log (what) SELECT 'after ' || array_to_string(@views, ' ') || ' ' || max(n) FROM s.m`;
  const onSwitch = (statement) =>
    box.model(
      's.m',
      DAILY,
      `SELECT day, raw.scale(id) AS n FROM raw.events WHERE ${IN_BATCH};\nON_VIRTUAL_UPDATE_BEGIN;\n${statement};\nON_VIRTUAL_UPDATE_END;`,
    );
  const log = async () =>
    (await box.sql('WITH gone AS (DELETE FROM raw.log RETURNING *) SELECT what FROM gone ORDER BY n')).flat();
  const may = (view, privilege) => box.value(`SELECT has_table_privilege('${role}', '${view}', '${privilege}')`);
  box.configure(config(2));
  box.model('s.other', 'kind VIEW', 'SELECT 1 AS id');
  onSwitch(`GRANT SELECT ON @this_model TO ${role}`);

  await box.plan();
  expect(await box.exists('raw.log')).toBe(false);
  await box.deploy();
  expect(await log()).toEqual(['before prod', 'after s.m s.other 30']);
  expect([await may('s.m', 'SELECT'), await may('s.other', 'UPDATE')]).toEqual(['t', 't']);
  expect(await box.value("SELECT obj_description('s.other'::regclass)")).toBe('switched');
  expect((await box.plan()).isEmpty).toBe(true);

  box.configure(config(3));
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  expect(await log()).toEqual(['before prod', 'after s.m s.other 36']);
  await expect(box.plan()).rejects.toThrow(/config.yaml:12: before_all would change function scale[^]*a new name/);

  box.configure(config(2));
  await box.sql(`REVOKE UPDATE ON s.other FROM ${role}`);
  onSwitch(`GRANT INSERT ON @this_model TO ${role}`);
  await box.deploy('dev');
  expect(await log()).toEqual(['before dev', 'after s__dev.m 36']);
  expect([await may('s__dev.m', 'INSERT'), await may('s.m', 'INSERT'), await may('s.other', 'UPDATE')]).toEqual([
    't',
    'f',
    'f',
  ]);

  onSwitch('GRANT SELECT ON @this_model TO nobody_at_all');
  box.model('s.other', 'kind VIEW', 'SELECT 2 AS id');
  expect(await (await box.apply()).wait()).toMatchObject({
    phase: 'failed',
    error: expect.stringMatching(/s.m.sql:4: role "nobody_at_all"/),
  });
  onSwitch('SELECT pg_sleep(3);\nSELECT pg_sleep(3)');
  await expect(box.deploy()).rejects.toThrow(/kept readers waiting for 5 seconds/);
  expect(await box.value('SELECT id FROM s.other')).toBe('1');
});
