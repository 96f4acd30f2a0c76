import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { messageOf, TidemarkError } from '../errors.ts';
import type { Tidemark } from '../index.ts';
import { freePort, LOOPBACK } from '../local/processes.ts';
import { addressOf, DEFAULT_PORT, newToken, portInUse, type UiSettings } from '../local/ui.ts';
import { builtFile } from '../package.ts';
import { callsOf, type Call } from './calls.ts';
import { guard } from './guard.ts';

export interface UiServer {
  /** With the token. */
  readonly url: string;
  close(): void;
}

const SELF = ["'self'"];
const NONE = ["'none'"];
const MAX_BODY_BYTES = 64_000;

export async function serveUi(
  tidemark: Tidemark,
  { port, readOnly = false, token = newToken() }: UiSettings & { readonly token?: string },
): Promise<UiServer> {
  const listener = getRequestListener(appOf(tidemark, token, readOnly).fetch);
  const server = createServer((request, response) => void listener(request, response));
  const wanted = port ?? (await freePort(DEFAULT_PORT));
  await once(server.listen(wanted, LOOPBACK), 'listening').catch((error: unknown) => {
    throw (error as NodeJS.ErrnoException).code === 'EADDRINUSE' ? portInUse(wanted) : error;
  });
  return {
    url: addressOf((server.address() as AddressInfo).port, token),
    close: () => server.close().closeAllConnections(),
  };
}

function appOf(tidemark: Tidemark, token: string, readOnly: boolean): Hono {
  const { reads, actions } = callsOf(tidemark, readOnly);
  const app = new Hono();
  app.use(
    secureHeaders({
      strictTransportSecurity: false,
      xFrameOptions: 'DENY',
      contentSecurityPolicy: { defaultSrc: SELF, baseUri: NONE, formAction: NONE, frameAncestors: NONE },
    }),
    guard(token),
    async (context, next) => {
      await next();
      context.header('Cache-Control', 'no-store');
    },
  );

  for (const [name, read] of Object.entries<Call>(reads))
    app.get(`/api/${name}`, async (context) => context.json(await read.answer(context.req.query())));
  const limit = bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: (context) => context.json({ error: 'That is too long; shorten the comment.' }, 413),
  });
  for (const [name, action] of Object.entries<Call>(actions)) {
    app.post(`/api/${name}`, limit, async (context) =>
      readOnly
        ? context.json({ error: 'This page was started with --read-only.' }, 403)
        : context.json((await action.answer(await context.req.json().catch(() => undefined))) ?? {}),
    );
  }
  app.all('/api/*', (context) => context.json({ error: 'There is no such call.' }, 404));

  const root = builtFile('web');
  app.get('/static/*', serveStatic({ root }), (context) => context.notFound());
  app.get('*', serveStatic({ root, path: 'index.html' }));
  app.onError((error, context) => {
    if (!(error instanceof TidemarkError)) console.error(error);
    return context.json({ error: messageOf(error) }, error instanceof TidemarkError ? 400 : 500);
  });
  return app;
}
