import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { connectOptions, isInteractive, withClient, type Output } from '../context.ts';

interface UiFlags {
  readonly port?: number;
  readonly open: boolean;
  readonly readOnly?: boolean;
  readonly detach?: boolean;
  readonly tokenFile?: string;
}

export function addUiCommand(program: Command): void {
  program
    .command('ui')
    .description('serve a web page of assets, plans, quality and runs, on this machine only')
    .option('--port <number>', 'the port to listen on (default: 4870 if it is free, else any)', portNumber)
    .option('--no-open', 'only print the address, and open no browser')
    .option('--read-only', 'leave out approving, restating, pausing and cancelling')
    .option('--detach', 'keep it running in the background, until `tidemark down`')
    .addOption(new Option('--token-file <file>').hideHelp())
    .action((flags: UiFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        if (flags.detach) {
          const { ensureUi } = await import('../../local/ui.ts');
          await announce(await ensureUi(connectOptions(command), flags, console.error), flags, output);
          return;
        }
        const { serveUi } = await import('../../web/server.ts');
        const token = flags.tokenFile && readFileSync(flags.tokenFile, 'utf8');
        const server = await serveUi(tidemark, { ...flags, token });
        const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
        // In the background, what is printed goes to a log, which is no place for the token.
        if (!token) await announce(server.url, flags, output);
        await stopped;
        server.close();
      }),
    );
}

async function announce(url: string, { open, detach }: UiFlags, output: Output): Promise<void> {
  output.result({ url }, () => url);
  if (!isInteractive()) return;
  console.error(detach ? '`tidemark down` stops it.' : 'Ctrl-C stops it.');
  // Without a browser, the printed address will do.
  if (open) await (await import('open')).default(url).catch(() => undefined);
}

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Expected 0 to 65535.');
  return Number(text);
}
