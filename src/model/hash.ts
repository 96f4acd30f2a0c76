import { hash } from 'node:crypto';

/** 128 bits of SHA-256 over the values as JSON. */
export function hashOf(...values: readonly unknown[]): string {
  return hash('sha256', JSON.stringify(values)).slice(0, 32);
}
