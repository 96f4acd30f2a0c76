import { chmodSync, chownSync, copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { connect } from '../../src/index.ts';
import { ensurePostgres } from '../../src/local/postgres.ts';
import { execute } from '../../src/local/programs.ts';
import { Services } from '../../src/local/service.ts';
import { defer, eventually, Folder } from '../support/folder.ts';
import { spawnWorker } from '../support/workers.ts';

const IS_ENCRYPTED = 'SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()';

/** A PostgreSQL of its own that takes only TLS. Its certificate names 127.0.0.1, and user `holder` logs in with one. */
async function secureServer() {
  const box = new Folder();
  const certify = (name, subject, ...more) =>
    execute(
      'openssl',
      [
        ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'.split(' '),
        ...['-subj', `/CN=${subject}`, '-keyout', `${name}.key`, '-out', `${name}.pem`, ...more],
      ],
      { cwd: box.root },
    );
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key'];
  await certify('ca', 'ours');
  await certify('other', 'theirs');
  await certify('server', 'server', ...signed, '-addext', 'subjectAltName=IP:127.0.0.1');
  await certify('misnamed', 'server', ...signed, '-addext', 'subjectAltName=DNS:elsewhere.invalid');
  await certify('client', 'holder', ...signed);
  box.write({ 'hba.conf': 'hostssl all holder 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n' });

  const services = new Services(box.root, () => undefined);
  defer(() => services.stopAll());
  box.url = (await ensurePostgres(services, process.env)).replace(/\?.*/, '');
  const admin = new pg.Client(box.url);
  await admin.connect();
  defer(() => admin.end());
  const data = join(services.folder, 'postgres', 'data');
  box.serve = async (name) => {
    const files = {
      'server.crt': `${name}.pem`,
      'server.key': `${name}.key`,
      'ca.crt': 'ca.pem',
      'pg_hba.conf': 'hba.conf',
    };
    for (const [target, source] of Object.entries(files)) {
      copyFileSync(join(box.root, source), join(data, target));
      chownSync(join(data, target), statSync(data).uid, statSync(data).gid);
      chmodSync(join(data, target), 0o600);
    }
    const loadTime = async () => (await admin.query('SELECT pg_conf_load_time()::text AS time')).rows[0].time;
    const before = await loadTime();
    await admin.query('SELECT pg_reload_conf()');
    await eventually(async () => (await loadTime()) !== before);
  };
  for (const text of [
    'ALTER SYSTEM SET ssl = on',
    "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'",
    'CREATE ROLE holder LOGIN',
  ])
    await admin.query(text);
  await box.serve('server');
  return box;
}

test('TLS is used, and the certificate is checked whenever the settings ask for that', async () => {
  const box = await secureServer();
  const configure = (query, keys = {}, env = '') =>
    box.write({
      'config.yaml': JSON.stringify({
        gateways: { main: { connection: { url: `${box.url}?${query}`, ...keys } } },
        model_defaults: { dialect: 'postgres' },
      }),
      '.env': `TEMPORAL_ADDRESS=${process.env.TEST_TEMPORAL_ADDRESS}\n${env}`,
    });
  const expectOutcomes = async (cases) => {
    for (const [query, keys, expected] of cases) {
      configure(query, keys);
      const tidemark = await connect({ project: box.root });
      const outcome = await tidemark.query(IS_ENCRYPTED).then(
        ({ rows }) => rows[0][0],
        ({ message }) => message,
      );
      await tidemark.close();
      expect({ query, keys, outcome }).toEqual({ query, keys, outcome: expect.stringMatching(expected) });
    }
  };
  const [ENCRYPTED, UNTRUSTED] = [/^true$/, /certificate of PostgreSQL at .* is not trusted .*sslrootcert/];
  await expectOutcomes([
    ['', {}, ENCRYPTED],
    ['sslmode=require', {}, ENCRYPTED],
    ['sslmode=disable', {}, /refused the connection: .*no encryption/],
    ['sslmode=verify-full&sslrootcert=ca.pem', {}, ENCRYPTED],
    ['', { sslmode: 'verify-full', sslrootcert: 'ca.pem' }, ENCRYPTED],
    ['sslmode=verify-ca', { sslrootcert: 'ca.pem' }, ENCRYPTED],
    ['sslmode=require&sslrootcert=ca.pem', {}, ENCRYPTED],
    ['sslmode=verify-full&sslrootcert=ca.pem&sslcert=client.pem&sslkey=client.key', { user: 'holder' }, ENCRYPTED],
    ['sslmode=verify-full', {}, UNTRUSTED],
    ['sslrootcert=system', {}, UNTRUSTED],
    ['sslmode=verify-full&sslrootcert=other.pem', {}, UNTRUSTED],
    ['sslmode=verify-full&sslrootcert=ca.pem', { sslrootcert: 'other.pem' }, UNTRUSTED],
    ['', { sslmode: 'verify-ca', sslrootcert: 'other.pem' }, UNTRUSTED],
    ['sslmode=require&sslrootcert=other.pem', {}, UNTRUSTED],
    ['', { sslrootcert: 'other.pem' }, UNTRUSTED],
    ['', { sslmode: 'verify-ca' }, /verify-ca needs sslrootcert/],
    ['sslmode=verify-full&sslrootcert=ca.key', {}, /sslrootcert names .*ca.key, which holds no PEM certificate/],
    ['sslcert=none.pem', {}, /sslcert names .*none.pem, which does not exist/],
  ]);

  configure('sslmode=verify-full');
  box.model('s.a', 'kind FULL', IS_ENCRYPTED);
  const worker = spawnWorker(box.root, { PGSSLROOTCERT: 'ca.pem' });
  defer(() => worker.stop());
  await worker.ready;
  await box.json('plan', '--auto-apply', { PGSSLROOTCERT: 'ca.pem' });
  const refused = await box.cli('plan', '--auto-apply', { PGSSLROOTCERT: 'other.pem' });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(UNTRUSTED) });

  await box.serve('misnamed');
  await expectOutcomes([
    ['sslmode=verify-ca&sslrootcert=ca.pem', {}, ENCRYPTED],
    ['sslmode=verify-full&sslrootcert=ca.pem', {}, /certificate of PostgreSQL at .* is for another host/],
  ]);
});
