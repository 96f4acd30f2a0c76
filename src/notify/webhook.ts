import { unescape } from 'node:querystring';
import type { Webhook } from '../project/notify-config.ts';
import type { StoredNotification } from './notification.ts';
import type { Outcome } from './outbox.ts';

const ANSWER_MILLIS = 10_000;
const MAX_LINES = 30;
const MAX_LINE_LENGTH = 500;
/** These object to the message. Any other answer may change, or the URL may be mended. */
const REFUSALS = [400, 413, 422];

export interface Message extends StoredNotification {
  /** The job's page in the Temporal UI. */
  readonly url?: string;
}

/** A name with a line break in it must not pass for a line of ours. */
function oneLine(text: string): string {
  const flat = text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ');
  return flat.length > MAX_LINE_LENGTH ? `${flat.slice(0, MAX_LINE_LENGTH).replace(/\p{Cs}$/u, '')}…` : flat;
}

export function bodyOf(format: Webhook['format'], message: Message): object {
  const { lines: all = [], url } = message;
  const title = oneLine(message.title);
  const lines = all.slice(0, MAX_LINES).map(oneLine);
  if (all.length > MAX_LINES) lines.push(`and ${all.length - MAX_LINES} more`);
  if (format === 'json') return { ...message, title, lines };
  // Mentions and links are written in angle brackets, and the rest of Slack's markup is turned off.
  const text = [title, ...lines, ...(url ? [url] : [])].join('\n');
  return {
    text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  };
}

export interface Answer extends Outcome {
  readonly retryAfterSeconds?: number;
}

/** Never throws, and passes on only a status or a code: an error's message or a response's body may quote the URL. */
export async function post({ url, format }: Webhook, message: Message, signal: AbortSignal): Promise<Answer> {
  const target = new URL(url);
  const login = target.username + target.password && unescape(`${target.username}:${target.password}`);
  target.username = target.password = '';
  const timeout = AbortSignal.timeout(ANSWER_MILLIS);
  try {
    const { ok, status, headers, body } = await fetch(target, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(login && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
      },
      body: JSON.stringify(bodyOf(format, message)),
      // Only the configured address gets the message.
      redirect: 'manual',
      signal: AbortSignal.any([signal, timeout]),
    });
    body?.cancel().catch(() => undefined);
    if (ok) return { state: 'sent' };
    return {
      state: REFUSALS.includes(status) ? 'refused' : 'pending',
      error: `HTTP ${status}`,
      retryAfterSeconds: Number(/^[1-9]\d{0,3}$/.exec(headers.get('retry-after') ?? '')) || undefined,
    };
  } catch (error) {
    const code = (error as { cause?: { code?: string } }).cause?.code;
    return { state: 'pending', error: timeout.aborted ? 'no answer in time' : (code ?? 'the request failed') };
  }
}
