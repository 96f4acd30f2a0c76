import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ProjectError } from '../errors.ts';
import { loadConfig, type Config, type ProjectLocation } from '../project/config.ts';
import type { Webhook } from '../project/notify-config.ts';

/** Gives the config's webhooks as they are now. While the config is faulty, the last good ones stand. */
export function followWebhooks(
  location: ProjectLocation,
  { root, notify }: Config,
  warn: (message: string) => void,
): () => readonly Webhook[] {
  const files = [join(root, 'config.yaml'), join(root, 'config.yml'), location.dotenv ?? join(root, '.env')];
  let webhooks = notify;
  let seen: string | undefined;
  return () => {
    const stamp = files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join();
    if (stamp === seen) return webhooks;
    seen = stamp;
    try {
      webhooks = loadConfig(location).notify;
    } catch (error) {
      // Not its message, which could quote a line with a secret.
      const [problem] = error instanceof ProjectError ? error.problems : [];
      warn(
        `The config does not load${problem ? ` (${problem.file}:${problem.line})` : ''}, so the webhooks stay as they were.`,
      );
    }
    return webhooks;
  };
}
