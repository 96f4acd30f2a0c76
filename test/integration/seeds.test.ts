import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sandbox } from '../support/sandbox.ts';

function addSeed(box, name, csv, header = '', settings = '') {
  box.write({ [`seeds/${name}.csv`]: csv });
  box.model(
    `s.${name}`,
    `kind SEED (path '../seeds/${name}.csv'${settings && `, csv_settings (${settings})`})${header && `, ${header}`}`,
  );
}

const typesOf = (box, name) =>
  box.value(
    `SELECT string_agg(atttypid::regtype::text, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 's.${name}'::regclass`,
  );

test('D15: values arrive exactly, and types are inferred only where they lose nothing', async () => {
  const box = await sandbox({ sql: '' });
  addSeed(
    box,
    'exact',
    'Code,big,huge,price,country,ok,note\n007,9007199254740993,92233720368547758080,0.10,NA,TRUE,"a\t\\N ""b""\nc"\n12,,1,12345678901234567.89,null,false,\\.\n',
  );
  addSeed(
    box,
    'declared',
    'n,extra,day\nNA,x,2026/03/04\n2.0,y,4 Mar 2026\n',
    'columns (day date, n int)',
    "na_values = ('NA')",
  );
  addSeed(box, 'padded', 'n,t\n 1 , a \n ,b\n');
  addSeed(box, 'euro', Buffer.from('t\n\x80\n', 'latin1'), '', "encoding = 'cp1252'");
  addSeed(box, 'codes', 'ip,phone\n10.200.100.254,030 123 456\n10.0.0.1,+49\n');
  await box.deploy();
  expect(await typesOf(box, 'exact')).toBe('text bigint numeric numeric text boolean text');
  expect(await box.sql('SELECT * FROM s.exact ORDER BY code')).toEqual([
    ['007', '9007199254740993', '92233720368547758080', '0.10', 'NA', 't', 'a\t\\N "b"\nc'],
    ['12', null, '1', '12345678901234567.89', 'null', 'f', '\\.'],
  ]);
  expect(await box.sql('SELECT * FROM s.declared ORDER BY n')).toEqual([
    ['2026-03-04', '2'],
    ['2026-03-04', null],
  ]);
  expect(await typesOf(box, 'codes')).toBe('text text');
  expect(await box.sql('SELECT n + 0, t FROM s.padded ORDER BY n')).toEqual([
    ['1', ' a '],
    [null, 'b'],
  ]);
  expect(await box.value('TABLE s.euro')).toBe('€');
});

test('D15: a file gives the same rows however it was saved', async () => {
  const box = await sandbox({ sql: '' });
  const clean = 'id,name\n1,Zoë\n2,"a, b"\n';
  const saved = {
    excel: [`\ufeff${clean.replaceAll('\n', '\r\n')}`],
    semicolons: ['id;name\n1;Zoë\n2;a, b'],
    tabs: ['id\tname\n1\tZoë\n2\ta, b\n'],
    empty_rows: ['\nid,name\n,\n1,Zoë\n\n2,"a, b"\n,\n \n'],
    empty_columns: ['id,name,,\n1,Zoë,,\n2,"a, b",,\n'],
    spaced: ['ID, Name\n1, Zoë\n2, "a, b"\n'],
    windows: [Buffer.from(clean, 'latin1'), '', "encoding = 'cp1252'"],
    utf16: [Buffer.from(`\ufeff${clean}`, 'utf16le'), '', "encoding = 'utf-16'"],
  };
  for (const [name, seed] of Object.entries(saved)) addSeed(box, name, ...seed);
  await box.deploy();
  for (const name of Object.keys(saved)) {
    const rows = await box.sql(`SELECT id + 0, name FROM s.${name} ORDER BY id`);
    expect({ name, rows }).toEqual({
      name,
      rows: [
        ['1', 'Zoë'],
        ['2', 'a, b'],
      ],
    });
  }
});

test('D15: what is ambiguous or faulty is named with its line, all in one plan', async () => {
  const box = await sandbox({ sql: '' });
  const faulty = {
    title: ['Price list\nid,name\n1,a\n', '', /2: this row has 2 fields.*\n.*is a title/],
    padded_title: ['Price list,\nid,name\n1,a\n', '', /1: column 2 has no name.*\n.*is a title/],
    day_first: ['day\n2026-03-04\n03/04/2026\n', 'columns (day date)', /3: 03\/04\/2026 in column day is ambiguous/],
    comma: ['a;b\n1;2\n2;1,5\n', '', /3: 1,5 in column b may be a decimal comma/],
    thousands: ['a\n7.5\n"1,234.50"\n', '', /3: 1,234.50 in column a may be a formatted number/],
    accounting: ['a\n(7.50)\n2\n', '', /2: \(7.50\) in column a may be a formatted number/],
    minus: ['a\n−7\n2\n', '', /2: −7 in column a may be a formatted number/],
    total: ['id,n\n1,5\n2,6\nTotal,11\n', '', /4: Total follows the numbers of column id/],
    rounded: ['a\n1.005\n', 'columns (a numeric(6, 2))', /2: 1.005 in column a would be rounded/],
    seconds: [
      'a\n2026-03-04 10:00:00.0\n2026-03-04 10:00:00.5\n',
      'columns (a timestamp(0))',
      /3: .* would be rounded/,
    ],
    late: [`a\n${'1234567\n'.repeat(50_000)}x\n`, 'columns (a int)', /50002: column a: .*"x"/],
    not_a_number: ['t,a\n"x\ny",1\nz,NA\n', 'columns (t text, a int)', /4: .*"NA"/],
    unquoted: ['id,name,zip\n1,Smith, Ann,\n', '', /2: this row has 4 fields/],
    open_quote: ['a\n1\n"b\nc\n', '', /3: quote not closed/],
    nul: ['a\nb\0c\n', '', /2: this row holds a NUL/],
    latin: [Buffer.from('a\nZoë\n', 'latin1'), '', /2: this file is not UTF-8 text\n.*encoding/],
    empty: ['', '', /1: this seed is empty/],
  };
  for (const [name, [csv, header]] of Object.entries(faulty)) addSeed(box, name, csv, header);
  const { message } = await box.plan().catch((error) => error);
  for (const [name, [, , expected]] of Object.entries(faulty))
    expect(message).toMatch(new RegExp(`seeds/${name}.csv:${expected.source}`));
});

test('an edited value rebuilds a seed, and other line ends do not', async () => {
  const box = await sandbox({ sql: '' });
  addSeed(box, 'a', 'id\n1\n');
  await box.deploy();
  addSeed(box, 'a', 'id\r\n1\r\n');
  expect((await box.plan()).backfills).toEqual([]);
  addSeed(box, 'a', 'id\n2\n');
  await box.deploy();
  expect(await box.sql('TABLE s.a')).toEqual([['2']]);

  // An audit ties the seed to another model, whose change has the seed compiled again.
  box.model('s.ids', 'kind FULL', 'SELECT 2 AS id');
  addSeed(box, 'a', 'id\n2\n', 'audits (relationships(column := id, target := s.ids, field := id))');
  await box.deploy();
  box.model('s.ids', 'kind FULL', 'SELECT generate_series(2, 3) AS id');
  box.write({ 'seeds/a.csv': 'id\n3\n' });
  await box.deploy('prod', { selectModels: ['s.ids'] });
  expect(await box.sql('TABLE s.ids')).toHaveLength(2);
  expect(await box.sql('TABLE s.a')).toEqual([['2']]);

  truncateSync(join(box.root, 'seeds/a.csv'), 3e9);
  await expect(box.plan()).rejects.toThrow('seeds/a.csv:1: this seed has 3000 MB; the limit is 250');
});
