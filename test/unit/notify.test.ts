import fc from 'fast-check';
import { Slots } from '../../activities/slots.ts';
import { bodyOf } from '../../src/notify/webhook.ts';
import { loadConfig } from '../../src/project/config.ts';
import { Folder } from '../support/folder.ts';

const webhooksOf = (text) => loadConfig({ project: new Folder({ 'config.yaml': text }).root }).notify;

test('webhooks are read as people write them', () => {
  expect(webhooksOf('notify:\n')).toEqual([]);
  expect(
    webhooksOf(`notify:
  - url: "{{ env_var('NO_SUCH_HOOK', '') }}"
  - https://hooks.slack.com/services/x
  - url: ' https://example.invalid/x '
    format:
    events: Failures
    environments: [PROD]`),
  ).toEqual([
    {
      name: 'webhook-2',
      url: 'https://hooks.slack.com/services/x',
      format: 'slack',
      events: ['approval', 'failure', 'warning', 'break'],
    },
    {
      name: 'webhook-3',
      url: 'https://example.invalid/x',
      format: 'json',
      events: ['failure'],
      environments: ['prod'],
    },
  ]);
});

test.each([
  ['- url: example.invalid/secret', /^config.yaml:2: notify.url: expected a URL/],
  ['- example.invalid/secret', /^config.yaml:2: .*expected a URL/],
  ['  url: example.invalid/secret', /^config.yaml:2: .*expected a URL/],
  ["- url: {{ env_var('NO_SUCH_HOOK') }}", /config.yaml:2: the environment variable NO_SUCH_HOOK is not set/],
  ['- url: http://x/secret\n  event: [failure]', /^config.yaml:3: .*\n.*Did you mean events/],
  ['- url: http://x/secret\n  events: [crash]', /^config.yaml:3: .*"approval"/],
  ['- {url: http://x/secret, name: a}\n- {url: http://y, name: a}', /^config.yaml:3: .*two webhooks are named a/],
])('a faulty webhook is placed, and its URL is not quoted: %s', (entry, message) => {
  expect(() => webhooksOf(`notify:\n${entry}`)).toThrow(message);
  expect(() => webhooksOf(`notify:\n${entry}`)).not.toThrow('secret');
});

test("no text becomes Slack's markup or a line of its own, and a message stays small", () => {
  const text = fc.string({ unit: fc.constantFrom('<', '>', '&', '!here', '\n', '\r', '&lt;', '😀', 'x'.repeat(199)) });
  fc.assert(
    fc.property(text, fc.array(text, { maxLength: 60, size: 'max' }), (title, lines) => {
      const sent = bodyOf('slack', { title, lines }).text;
      expect(sent).not.toMatch(/[<>\r]|&(?!amp;|lt;|gt;)|\p{Cs}/u);
      expect(sent.split('\n')).toHaveLength(1 + Math.min(lines.length, 31));
      expect(sent.length).toBeLessThan(40_000);
    }),
    { seed: 1 },
  );
});

test('slots admit in order, and one who gives up waiting frees nothing', async () => {
  const [slots, order, leaving] = [new Slots(1), [], new AbortController()];
  const use = (name, { signal } = new AbortController()) =>
    slots.use(signal, async () => {
      order.push(name);
      await new Promise(setImmediate);
      order.push(name);
    });
  const uses = [use('a'), use('b', leaving), use('c'), use('d')];
  leaving.abort();
  await Promise.allSettled(uses);
  await use('e');
  expect(order.join('')).toBe('aaccddee');
});
