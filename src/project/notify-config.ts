import { z } from 'zod';
import { environmentName } from '../model/environment.ts';
import { EVENTS } from '../notify/notification.ts';
import { keyed } from './validate.ts';

const word = z.string({ error: 'expected text' }).trim();

/** Takes a value's short form too, and places its problems where they are written. */
function orShort<Schema extends z.ZodType>(schema: Schema, expand: (value: unknown) => unknown) {
  return z.unknown().transform((value, context) => {
    const long = expand(value);
    const { data, error } = schema.safeParse(long);
    for (const issue of error?.issues ?? [])
      context.addIssue({ ...issue, path: issue.path.slice(long === value ? 0 : 1) });
    return data as z.output<Schema>;
  });
}

const listOf = <Item extends z.ZodType>(item: Item) =>
  orShort(z.array(item), (value) => (Array.isArray(value) ? (value as unknown[]) : [value]))
    // After an unknown key, zod goes on without the list.
    .transform((items: z.output<Item>[] | undefined) => items ?? []);

const event = z.preprocess(
  (value) => (typeof value === 'string' ? value.trim().toLowerCase().replace(/s$/, '') : value),
  z.enum(EVENTS),
);

// No message here quotes the URL, which is a secret.
const Entry = keyed({
  url: word.refine(
    (url) => url === '' || /^https?:$/.test(URL.parse(url)?.protocol ?? ''),
    'expected a URL that begins with https:// or http://',
  ),
  name: word.regex(/^[\w-]{1,40}$/, 'expected up to 40 letters, digits, _ and -').optional(),
  format: word
    .toLowerCase()
    .pipe(z.enum(['json', 'slack']))
    .optional(),
  events: listOf(event).default([...EVENTS]),
  environments: listOf(word.min(1).transform(environmentName)).optional(),
});

export const NotifyConfig = listOf(orShort(Entry, (value) => (typeof value === 'string' ? { url: value } : value)))
  .transform((entries, context) => {
    const webhooks = entries.map(({ name, format, ...entry }, i) => ({
      ...entry,
      name: name ?? `webhook-${i + 1}`,
      format: format ?? (URL.parse(entry.url)?.hostname === 'hooks.slack.com' ? 'slack' : 'json'),
    }));
    webhooks.forEach(({ name }, i) => {
      if (webhooks.findIndex((other) => other.name === name) < i)
        context.addIssue({ code: 'custom', message: `two webhooks are named ${name}; rename one`, path: [i] });
    });
    // So that a machine that sends nothing need not have the secret.
    return webhooks.filter(({ url }) => url !== '');
  })
  .default([]);

export type Webhook = z.output<typeof NotifyConfig>[number];
