import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';

/** With any port, so that a tunnel works. A name that another site points at this machine is none of these. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

const NO_TOKEN = 'This page needs its token. Open the whole address that `tidemark ui` printed.';

const digest = (text: string) => createHash('sha256').update(text).digest();

const isSame = (given: string | undefined, wanted: string) => timingSafeEqual(digest(given ?? ''), digest(wanted));

/**
 * Lets in only the holder of the token, from this page. Browsers send a cookie to every port of a host, so the cookie
 * opens nothing but the page's own files, for reloads and new tabs. Data and actions need the token in a header.
 */
export function guard(token: string): MiddlewareHandler {
  const pass = digest(token).toString('hex');
  return async (context, next) => {
    const { req } = context;
    const isCall = req.path.startsWith('/api/');
    const refuse = (error: string, status: 401 | 403) =>
      isCall ? context.json({ error }, status) : context.text(error, status);

    const [host = '', origin] = [req.header('host'), req.header('origin')];
    if (!LOOPBACK_HOST.test(host)) return refuse('This page answers only to 127.0.0.1 and localhost.', 403);
    if (origin !== undefined && origin !== `http://${host}`) return refuse('Other sites may not use this page.', 403);

    const cookie = `tidemark-${host.replace(/\W/g, '-')}`;
    if (isCall) {
      if (!isSame(req.header('authorization'), `Bearer ${token}`)) return refuse(NO_TOKEN, 401);
    } else if (isSame(req.query('token'), token)) setCookie(context, cookie, pass, { httpOnly: true, sameSite: 'Lax' });
    else if (req.query('token') !== undefined || !isSame(getCookie(context, cookie), pass))
      return refuse(NO_TOKEN, 401);
    await next();
  };
}
