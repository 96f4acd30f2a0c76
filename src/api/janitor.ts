import type { JanitorInput } from '../../workflows/janitor.ts';
import { TidemarkError } from '../errors.ts';
import { previewPass } from '../janitor/preview.ts';
import { fullName } from '../janitor/relations.ts';
import { reportOf, together, type Findings, type JanitorReport } from '../janitor/report.ts';
import { PROD } from '../model/environment.ts';
import { readDeploymentId, markInvalid } from '../state/environments.ts';
import { newId } from './ids.ts';
import { readyWorkflows } from './launch.ts';
import type { Session } from './session.ts';

export interface JanitorOptions {
  /** Only report what would go. It writes nothing and needs no Temporal. */
  readonly dryRun?: boolean;
  /** Drop unused tables without waiting for `snapshot_ttl`. Each environment's previous deployment still stays. */
  readonly ignoreTtl?: boolean;
  /** Tables that are kept as the only copy of some history, and may go now. */
  readonly drop?: readonly string[];
}

export interface InvalidateOptions {
  /** Delete it now, and fail if something keeps it. */
  readonly sync?: boolean;
}

export async function runJanitor(
  session: Session,
  { dryRun, ignoreTtl, drop = [] }: JanitorOptions,
): Promise<JanitorReport> {
  const { retention } = session;
  const released = drop.map((name) => (name.includes('.') ? name : fullName(name)));
  const rules = { ttl: ignoreTtl ? 0 : retention.snapshotTtl, released };
  if (await session.read((_, { id }) => Promise.resolve(id === undefined))) {
    requireGoing(released, together());
    return reportOf(together());
  }
  if (dryRun === true || released.length > 0) {
    const preview = await session.read((tx) => previewPass(tx, retention, rules));
    requireGoing(released, preview);
    if (dryRun) return reportOf(preview, Infinity);
  }
  return pass(session, { retention, ignoreTtl, released }, ignoreTtl ? 'Janitor, ignoring snapshot_ttl' : 'Janitor');
}

function requireGoing(names: readonly string[], { removed, kept }: Findings): void {
  for (const name of names.filter((wanted) => !removed.some((item) => item.name === wanted))) {
    const reason = kept.find((item) => item.name === name)?.reason ?? 'it is not an unused table whose time is up';
    throw new TidemarkError(`${name} cannot be dropped: ${reason}. \`tidemark janitor --dry-run\` lists what is kept.`);
  }
}

export async function invalidate(session: Session, name: string, { sync }: InvalidateOptions): Promise<void> {
  if (name === PROD) throw new TidemarkError('prod cannot be invalidated.');
  const exists = () =>
    session.read(async (tx, { id }) => id !== undefined && (await readDeploymentId(tx, name)) !== null);
  if (!(await exists()))
    throw new TidemarkError(`There is no environment ${name}; \`tidemark environments\` lists them.`);
  await (await session.database()).transaction((tx) => markInvalid(tx, name));
  if (!sync) return;
  const { kept } = await pass(session, { retention: session.retention, only: name }, `Delete environment ${name}`);
  const reason = kept.find(({ type }) => type === 'environment')?.reason;
  if (reason) throw new TidemarkError(`${name} is invalidated but not deleted: ${reason}. The janitor tries again.`);
}

async function pass(session: Session, input: JanitorInput, summary: string): Promise<JanitorReport> {
  const workflows = await readyWorkflows(session, {});
  return workflows.runJanitor(newId('janitor'), input, summary);
}
