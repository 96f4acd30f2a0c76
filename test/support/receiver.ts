import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { defer } from './folder.ts';

/** A receiver of webhooks on loopback. `answer` gives the status for a request, or nothing to leave it hanging. */
export async function receiver(answer = () => 200) {
  const received = [];
  const server = createServer(async (request, response) => {
    const message = { path: request.url, headers: request.headers, body: await json(request) };
    const status = answer(message);
    received.push({ ...message, status });
    if (status) response.writeHead(status, { location: '/elsewhere' }).end(request.url);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
}
