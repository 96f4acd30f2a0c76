import { loadConfig } from '../../src/project/config.ts';
import { WrittenNumber } from '../../src/project/written-number.ts';
import { planConnection } from '../../src/warehouse/connection.ts';
import { defer, Folder } from '../support/folder.ts';

function load(config, { dotenv = '', env = {}, gateway = undefined } = {}) {
  Object.assign(process.env, env);
  defer(() => Object.keys(env).forEach((name) => delete process.env[name]));
  return loadConfig({ project: new Folder({ 'config.yaml': config, '.env': dotenv }).root, gateway });
}

const withPassword = (password) => `gateways:\n  main:\n    connection:\n      host: db\n      password: ${password}\n`;

const GATEWAYS = `
gateways:
  local:
    connection: { type: duckdb, database: "{{ env_var('NEVER_SET') }}" }
  Main:
    connection: &main { type: postgres, host: db, port: 5433, user: etl, database: dw }
    test_connection: { type: postgres, password: "{{ env_var('NEVER_SET') }}" }
    variables: { Region: eu }
  replica:
    connection: { <<: *main, host: replica }
  twin:
    connection: *main
default_gateway: main
variables: { region: us, cap: 5, none: null }
`;

describe('gateways', () => {
  test('the default one is read, with its variables over those of the project', () => {
    const { gateway, connection, variables } = load(GATEWAYS);
    expect(gateway).toBe('Main');
    expect(connection).toMatchObject({ host: 'db', port: 5433, connect_timeout: 10, concurrent_tasks: 4 });
    expect(Object.fromEntries(variables)).toEqual({ region: 'eu', cap: 5, none: null });
  });

  test('another can be asked for, and the first is the default', () => {
    expect(load(GATEWAYS, { gateway: 'REPLICA' }).connection).toMatchObject({ host: 'replica', user: 'etl' });
    expect(load('gateways:\n  a:\n  b:\n').gateway).toBe('a');
    expect(() => load(GATEWAYS, { gateway: 'x' })).toThrow(/no gateway x\n.*local, Main, replica, twin/);
  });

  test('an unset variable is reported when it arrives through an anchor', () => {
    const config = `gateways:\n  a:\n    connection: &a\n      password: "{{ env_var('NEVER_SET') }}"\n  b:\n    connection: *a`;
    expect(() => load(config, { gateway: 'b' })).toThrow(
      'config.yaml:4: the environment variable NEVER_SET is not set',
    );
  });

  test('an empty file has the defaults', () => {
    expect(load('# nothing\n')).toMatchObject({ default_target_environment: 'prod', approval: { environments: [] } });
  });

  test('separate keys win over the parts of a URL', () => {
    const { connection } = load('gateways: { a: { connection: { url: "postgres://u:p%40ss@h:1/d", database: e } } }');
    expect(planConnection(connection, '.').options).toMatchObject({ password: 'p@ss', port: 1, database: 'e' });
  });
});

describe('passwords', () => {
  const AWKWARD = [
    'a#b',
    'a: b',
    `it's "x"`,
    'back\\slash',
    '007',
    '1e3',
    'True',
    'null',
    '$&$1',
    '{{ x }}',
    '*é ',
    '',
  ];

  test.each(AWKWARD)('%j passes through env_var unchanged', (password) => {
    for (const call of [`{{ env_var('SECRET') }}`, `"{{env_var("SECRET")}}"`, `'{{ env_var('SECRET', 'x') }}'`])
      expect(load(withPassword(call), { env: { SECRET: password } }).connection.password).toBe(password);
  });

  test.each(['007', '1e3', '0x1F', '1.50', 'True', 'false', '12345678901234567890'])('bare %s is text', (password) => {
    expect(load(withPassword(password)).connection.password).toBe(password);
  });

  test.each(['*hunter2', '&hunter2', '!hunter2', '|hunter2', '@hunter2', '"hunter2'])(
    'bare %s is refused without being shown',
    (password) => {
      expect(() => load(withPassword(password))).toThrow(/^config.yaml:[56]: invalid YAML(?![^]*hunter2)/);
    },
  );
});

describe('.env', () => {
  test.each([
    ['SECRET=a#b', 'a#b'],
    ['SECRET=#b', '#b'],
    ['SECRET=ab # a comment', 'ab'],
    ['  export SECRET = a=b  ', 'a=b'],
    ['\ufeff# note\r\n\r\nSECRET="a \\"b\\" # c\\n" # d\r\n', 'a "b" # c\n'],
    ["SECRET='a\\b ${X}\nc'", 'a\\b ${X}\nc'],
    ['PART=a\nSECRET=${PART}-${NEVER_SET:-b}-$c', 'a-b-$c'],
    ["SECRET=it's`x`", "it's`x`"],
    ['SECRET=\nOTHER=b', ''],
  ])('%j', (dotenv, password) => {
    expect(load(withPassword(`{{ env_var('SECRET') }}`), { dotenv }).connection.password).toBe(password);
  });

  test('the environment wins over it', () => {
    expect(load('', { dotenv: 'SECRET=file', env: { SECRET: 'shell' } }).env.SECRET).toBe('shell');
  });

  test('faulty lines are named and not shown', () => {
    const dotenv = 'A="1\n2"\nSECRET: hunter2\nB=2\nC="hunter2';
    expect(() => load('', { dotenv })).toThrow(/^(?![^]*hunter2)\.env:3: this line is not NAME=value[^]*\.env:5: /);
  });
});

describe('variables', () => {
  test('a bare env_var takes the type of its value, and a quoted one is text', () => {
    const config = `variables:\n  a: {{ env_var('N') }}\n  b: "{{ env_var('N') }}"\n  c: {{ env_var('NEVER_SET', 007) }}\n  d: {{ env_var('NEVER_SET', default='True') }}\n  e: 2026-01-01\n  f: [1.50, x]`;
    expect([...load(config, { env: { N: '5' } }).variables.values()]).toEqual([
      5,
      '5',
      '007',
      true,
      '2026-01-01',
      [new WrittenNumber('1.50'), 'x'],
    ]);
  });
});

describe('overrides', () => {
  test('they reach a key in any case, and one side of an anchor only', () => {
    const env = { SQLMESH__GATEWAYS__MAIN__CONNECTION__PORT: '7', TIDEMARK__PLAN__AUTO_APPLY: 'true' };
    expect(load(GATEWAYS, { env })).toMatchObject({ connection: { host: 'db', port: 7 }, plan: { auto_apply: true } });
    expect(load(GATEWAYS, { gateway: 'twin' }).connection.port).toBe(5433);
  });

  test('they can choose the gateway, and make one in an empty file', () => {
    expect(load(GATEWAYS, { dotenv: 'SQLMESH__DEFAULT_GATEWAY=replica' }).gateway).toBe('replica');
    for (const config of ['', 'gateways:\n'])
      expect(load(config, { dotenv: 'TIDEMARK__GATEWAYS__MAIN__CONNECTION__HOST=db' }).connection.host).toBe('db');
  });

  test('a faulty one is blamed, not the file', () => {
    expect(() => load('', { dotenv: 'SQLMESH__PLAN__AUTO_APLY=1' })).toThrow(
      '$SQLMESH__PLAN__AUTO_APLY:1: the config has no key plan.auto_aply\n  Did you mean auto_apply?',
    );
  });
});

test('all problems come at once, each with its line and a way forward', () => {
  const config = `gateways:
  main:
    connection:
      type: snowflake
      port: many
      password: "{{ env_var('NEVER_SET') }}"
    state_schema: sqlmesh
model_defualts: {}
before_all: 1
approval: { timeout: soon }`;
  expect(() => load(config)).toThrow(
    new RegExp(
      [
        ':4: .*PostgreSQL only',
        ':5: .*port: expected a number',
        ':6: .*NEVER_SET is not set',
        ':7: .*state_schema: not supported.*remove this key',
        ':8: .*no key model_defualts\n  Did you mean model_defaults',
        ':9: before_all: expected array',
        ":10: approval.timeout: expected a duration such as '3 days'",
      ].join('[^]*'),
    ),
  );
});

test.each([
  ['a: 1\n{% if x %}', 'config.yaml:2: Jinja is not supported'],
  ['just words', 'config.yaml:1: expected settings of the form key: value'],
  ['plan: {}\nplan: {}', 'config.yaml:2: invalid YAML: Map keys must be unique'],
  ['plan: {}\n---\nrun: {}', 'config.yaml:2: a second YAML document'],
  ['variables: &a\n  b: *a', 'config.yaml:2: invalid YAML'],
  ['model_defaults:\n\tdialect: postgres', 'config.yaml:2: invalid YAML'],
  [Buffer.from('variables: { a: é }', 'latin1'), 'config.yaml:1: this file is not UTF-8 text'],
])('%j is refused', (config, message) => expect(() => load(config)).toThrow(message));
