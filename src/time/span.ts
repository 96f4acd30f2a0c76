/** A half-open span of time, in epoch milliseconds. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

// Finite, so that they survive JSON.
export const DAWN = -8e15;
export const FOREVER = 8e15;
export const ALWAYS: readonly Span[] = [{ start: DAWN, end: FOREVER }];

/** Sorts spans, drops empty ones and joins those that touch. The functions below take and give this form. */
export function merge(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start >= end) continue;
    const last = merged.at(-1);
    if (last && start <= last.end) merged[merged.length - 1] = { start: last.start, end: Math.max(last.end, end) };
    else merged.push({ start, end });
  }
  return merged;
}

/** What remains of each span, with its other properties, once the holes are cut out. */
export function subtract<T extends Span>(spans: readonly T[], holes: readonly Span[]): T[] {
  const rest: T[] = [];
  let first = 0;
  for (const span of spans) {
    let start = span.start;
    while ((holes[first]?.end ?? Infinity) <= start) first++;
    for (let i = first, hole = holes[i]; hole && hole.start < span.end; hole = holes[++i]) {
      if (hole.start > start) rest.push({ ...span, start, end: hole.start });
      start = hole.end;
    }
    if (start < span.end) rest.push({ ...span, start });
  }
  return rest;
}

export function intersect<T extends Span>(spans: readonly T[], others: readonly Span[]): T[] {
  return subtract(spans, subtract(ALWAYS, others));
}

/** How far the spans run without a break from a given time. */
export function reach(spans: readonly Span[], from: number): number {
  return spans.find(({ start, end }) => start <= from && from < end)?.end ?? from;
}
