/** Specific to the warehouse, so that projects that share a namespace cannot take each other's work. */
export function taskQueueOf(warehouseId: string): string {
  return `tidemark-${warehouseId}`;
}

export function workflowIdOf(warehouseId: string, jobId: string): string {
  return `${jobId}-${warehouseId}`;
}
