import type { Deployment } from '../model/environment.ts';
import { definitionsOf, readDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import type { WarehouseState } from '../state/schema.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { noSuchEnvironment, type Session } from './session.ts';

const latest = new WeakMap<Session, Deployment>();

/** What an environment serves. That never changes under one id, so a client that keeps asking reads it once. */
export async function readServed(
  session: Session,
  tx: Transaction,
  state: WarehouseState,
  environment: string,
): Promise<Deployment> {
  const id = state.id === undefined ? null : await readDeploymentId(tx, environment);
  if (id === null) throw noSuchEnvironment(environment);
  const known = latest.get(session);
  if (known?.id === id) return known;
  const deployment = await readDeploymentLike(session, tx, id);
  latest.set(session, deployment);
  return deployment;
}

/** Any deployment, without fetching again the definitions that it shares with the last one served. */
export function readDeploymentLike(session: Session, tx: Transaction, id: string): Promise<Deployment> {
  return readDeployment(tx, id, definitionsOf(latest.get(session)));
}
