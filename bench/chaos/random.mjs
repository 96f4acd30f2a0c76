import { createHash } from 'node:crypto';

/** Each name has a sequence of its own, so that one part's draws do not depend on another's timing. */
export function randomOf(seed, name) {
  let draws = 0;
  const below = (limit) => createHash('sha256').update(`${seed} ${name} ${draws++}`).digest().readUInt32BE() % limit;
  return {
    below,
    pick: (items) => items[below(Math.max(1, items.length))],
    /** Deals the names without end. Each round begins with one of each, so that a short run has them all. */
    *deal(weights) {
      const extras = Object.entries(weights).flatMap(([card, weight]) => Array(weight - 1).fill(card));
      for (;;)
        for (const deck of [Object.keys(weights), [...extras]])
          while (deck.length > 0) yield deck.splice(below(deck.length), 1)[0];
    },
  };
}
