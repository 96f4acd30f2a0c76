import { createServer, type Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const PROBE_MILLIS = 3000;

/** A probe passes unless it throws, gives false or takes too long. */
export type Probes = Readonly<Record<string, () => unknown>>;

/** Answers /health with 200 or 503, and which probes pass. It gives no error's text, since anyone may be asking. */
export function healthServer(probes: Probes): Server {
  const passes = (probe: () => unknown) =>
    Promise.race([Promise.resolve().then(probe), sleep(PROBE_MILLIS, false, { ref: false })]).then(
      (result) => result !== false,
      () => false,
    );
  const check = () =>
    Promise.all(Object.entries(probes).map(async ([name, probe]) => [name, await passes(probe)] as const));
  // Requests share a check, so that a flood of them cannot take the work's connections.
  let checking: ReturnType<typeof check> | undefined;

  return createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/health') return void response.writeHead(404).end();
    void (checking ??= check().finally(() => (checking = undefined))).then((results) => {
      const healthy = results.every(([, isPassing]) => isPassing);
      response.writeHead(healthy ? 200 : 503, { 'content-type': 'application/json', connection: 'close' });
      response.end(JSON.stringify({ healthy, ...Object.fromEntries(results) }));
    });
  });
}
