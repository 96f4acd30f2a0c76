import { once } from 'node:events';
import { createServer } from 'node:net';
import { Connection } from '../../src/project/config-schema.ts';
import { Database } from '../../src/warehouse/database.ts';
import { isTransient } from '../../src/warehouse/errors.ts';

const message = (type, body) => `${type}\0\0\0${String.fromCharCode(body.length + 4)}${body}`;

// A real server does this only if it dies within a moment of the login.
test('a farewell in the same packet as the greeting fails the work, and not the process', async () => {
  const packet = message('R', '\0\0\0\0') + message('Z', 'I') + message('E', 'SFATAL\0C57P01\0Mterminating\0\0');
  const server = createServer((socket) => socket.once('data', () => socket.end(packet))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `postgres://u:p@127.0.0.1:${server.address().port}/d?sslmode=disable`;
  const database = Database.open(Connection.parse({ url }), '.');
  const failure = await database.read((tx) => tx.rows('SELECT')).catch((error) => error);
  await database.close();
  server.close();
  expect(isTransient(failure)).toBe(true);
});
