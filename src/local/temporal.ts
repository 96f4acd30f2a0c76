import { mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, required, TidemarkError } from '../errors.ts';
import type { Environment } from '../project/config.ts';
import { freePort, isListening, LOOPBACK } from './processes.ts';
import { cacheFolder, findProgram, installFromCondaForge, subfolders } from './programs.ts';
import type { Launch, Services } from './service.ts';

const SERVICE = 'temporal';

/** With the defaults, a step waits about 100 ms for a queue to be polled; with these, a few. */
const TUNING = [
  'history.transferProcessorMaxPollRPS=200',
  'system.enableActivityEagerExecution=true',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
];

export interface LocalTemporal {
  readonly address: string;
  readonly uiUrl: string;
}

function addressesOf({ ports = [] }: Launch): LocalTemporal {
  return {
    address: `${LOOPBACK}:${required(ports[0], 'port')}`,
    uiUrl: `http://${LOOPBACK}:${required(ports[1], 'port')}`,
  };
}

export function runningTemporal(services: Services): LocalTemporal | undefined {
  const launch = services.running(SERVICE);
  return launch && addressesOf(launch);
}

/** Starts the project's own Temporal dev server, with its UI, if need be. */
export async function ensureTemporal(services: Services, env: Environment): Promise<LocalTemporal> {
  const launch = await services.ensure(SERVICE, {
    title: 'a local Temporal',
    // Fewer garbage collections save about a tenth of its time, for 100 MB.
    env: { GOGC: '400', ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    // The UI is the last part to start.
    isReady: ({ ports }) => isListening(ports?.[1] ?? 0),
    async prepare(previous) {
      const command = await findTemporal(env, services.report);
      const ports = [await freePort(previous?.ports?.[0]), await freePort(previous?.ports?.[1])];
      const args = [
        ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(ports[0]), '--ui-port', String(ports[1])],
        ...[
          '--db-filename',
          join(services.folder, 'temporal.db'),
          '--sqlite-pragma',
          'journal_mode=WAL',
          '--log-level',
          'error',
        ],
        ...TUNING.flatMap((setting) => ['--dynamic-config-value', setting]),
      ];
      return { command, args, cwd: '/', ports, stopSignal: 'SIGINT' };
    },
  });
  return addressesOf(launch);
}

async function findTemporal(env: Environment, report: (message: string) => void): Promise<string> {
  const setting = env.TIDEMARK_TEMPORAL_BIN && resolve(env.TIDEMARK_TEMPORAL_BIN);
  if (setting && !statSync(setting, { throwIfNoEntry: false })?.isFile())
    throw new TidemarkError(
      `TIDEMARK_TEMPORAL_BIN names ${setting}, which is not a file; give the path of the temporal program.`,
    );
  const [prefix, downloads] = [join(cacheFolder(env), 'temporal'), join(cacheFolder(env), 'downloads')];
  const folders = [join(homedir(), '.temporalio', 'bin'), '/opt/homebrew/bin', '/usr/local/bin', join(prefix, 'bin')];
  const search = () =>
    setting ||
    (findProgram('temporal', env, folders)[0] ??
      subfolders(downloads, 'temporal').find((file) => !file.endsWith('.downloading')));

  if (!search()) await installFromCondaForge({ spec: 'temporalio-cli', prefix }, search, env, report);
  if (!search()) await downloadWithSdk(downloads, report);
  const found = search();
  if (found) return found;
  const command =
    process.platform === 'darwin' ? 'brew install temporal' : 'curl -sSf https://temporal.download/cli.sh | sh';
  throw new TidemarkError(
    `The Temporal CLI is not installed; run \`${command}\`, or set TEMPORAL_ADDRESS to a server of your own.`,
  );
}

/** The SDK downloads the CLI only as a way to start a server, so one is started and stopped. */
async function downloadWithSdk(downloadDir: string, report: (message: string) => void): Promise<void> {
  report(`Downloading the Temporal CLI into ${downloadDir}.`);
  try {
    mkdirSync(downloadDir, { recursive: true });
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const server = await TestWorkflowEnvironment.createLocal({
      server: { ip: LOOPBACK, executable: { type: 'cached-download', downloadDir, ttl: '3650 days' } },
    });
    await server.teardown();
  } catch (error) {
    report(`The download failed: ${messageOf(error).split('\n')[0] ?? ''}`);
  }
}
