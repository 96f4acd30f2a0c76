/** Specific to the warehouse, so that projects that share a namespace cannot take each other's work. */
export function taskQueueOf(warehouseId: string): string {
  return `tidemark-${warehouseId}`;
}

/** Polled only by the workers that have webhooks. */
export function deliveryQueueOf(warehouseId: string): string {
  return `tidemark-notify-${warehouseId}`;
}

/** A time zone has slashes, which do not belong in the Temporal UI's addresses. */
export function scheduleIdOf(warehouseId: string, environment: string, zone: string): string {
  return `tidemark-run-${environment}-${zone.replaceAll('/', '.')}-${warehouseId}`;
}

const WATCH_PREFIX = 'tidemark-sla-';

export function watchScheduleIdOf(warehouseId: string, environment: string): string {
  return `${WATCH_PREFIX}${environment}-${warehouseId}`;
}

export function isWatchId(scheduleId: string): boolean {
  return scheduleId.startsWith(WATCH_PREFIX);
}

export function sensorScheduleIdOf(warehouseId: string, environment: string): string {
  return `tidemark-sensors-${environment}-${warehouseId}`;
}

export function janitorScheduleIdOf(warehouseId: string): string {
  return `tidemark-janitor-${warehouseId}`;
}

export function workflowIdOf(warehouseId: string, jobId: string): string {
  return `${jobId}-${warehouseId}`;
}
