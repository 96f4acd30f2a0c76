import { fail, type Place } from '../../errors.ts';
import { Phrase } from '../../sql/phrase.ts';
import type { Token } from '../../sql/tokens.ts';

const MAX_DEPTH = 100;
/** In characters, counting those of results on the way. */
const MAX_WORK = 4_000_000;

/** What the macros of one statement may spend. */
export class Budget {
  #work = 0;
  #depth = 0;

  /** What is written out costs nothing, however long. */
  constructor(private readonly statement: Phrase) {
    this.#work = -10 * statement.text.length;
  }

  spend(characters: number): void {
    if ((this.#work += characters) <= MAX_WORK) return;
    const hint = 'Shorten its lists, or split it into several models.';
    fail(this.statement, `the macros of this statement make more than ${MAX_WORK} characters`, hint);
  }

  nested<T>(place: Place, step: () => T): T {
    if (++this.#depth > MAX_DEPTH)
      fail(place, `macros are nested more than ${MAX_DEPTH} deep`, 'Does one of them call itself without end?');
    const result = step();
    this.#depth--;
    return result;
  }
}

function isWordLike(type: Token['type'] | undefined): boolean {
  return type === 'word' || type === 'number' || type === 'macro';
}

/** Builds a phrase from pieces of others. Each token keeps the line that it came from. */
export class Output {
  readonly tokens: Token[] = [];
  #text = '';

  constructor(private readonly budget: Budget) {}

  push({ type, text, line }: Token, written: string): void {
    // Two words that nothing stands between any more.
    const gap = written || (isWordLike(type) && isWordLike(this.tokens.at(-1)?.type) ? ' ' : '');
    this.budget.spend(gap.length + text.length);
    const start = this.#text.length + (this.tokens.length > 0 ? gap.length : 0);
    this.#text += this.tokens.length > 0 ? gap + text : text;
    this.tokens.push({ type, text, line, start, end: start + text.length });
  }

  /** With a line, all of it moves to that line. */
  append(phrase: Phrase, gap: string, line?: number): void {
    phrase.tokens.forEach((token, i) => {
      const own = phrase.gapBefore(i);
      if (line === undefined) this.push(token, i > 0 ? own : gap);
      else this.push({ ...token, line }, i > 0 ? own && ' ' : gap);
    });
  }

  symbol(text: string, line: number, gap = ''): void {
    this.push({ type: 'symbol', text, line, start: 0, end: 0 }, gap);
  }

  dropLast(): void {
    this.tokens.pop();
    this.#text = this.#text.slice(0, this.tokens.at(-1)?.end ?? 0);
  }

  finish(place: Place): Phrase {
    return Phrase.ofTokens(this.tokens, this.#text, place);
  }
}

/** The items of each phrase that a macro gave as a list. An item may have commas of its own, as a statement does. */
const LISTS = new WeakMap<Phrase, readonly Phrase[]>();

export function joinList(items: readonly Phrase[], place: Place, budget: Budget): Phrase {
  const output = new Output(budget);
  const kept = items.filter(({ isEmpty }) => !isEmpty).flatMap((item) => LISTS.get(item) ?? item);
  for (const item of kept) {
    const last = output.tokens.at(-1);
    if (last) output.symbol(',', last.line);
    output.append(item, ' ');
  }
  const list = output.finish(place);
  LISTS.set(list, kept);
  return list;
}

export function membersOf(phrase: Phrase): readonly Phrase[] | undefined {
  return LISTS.get(phrase);
}

/** The items of a list, whether a macro made it or it is written in brackets. */
export function itemsOf(phrase: Phrase): readonly Phrase[] {
  return LISTS.get(phrase) ?? (phrase.isEmpty ? [] : phrase.items());
}

/** The same value on the line of another place. */
export function moved(value: Phrase, place: Place, budget: Budget): Phrase {
  const members = LISTS.get(value)?.map((member) => moved(member, place, budget));
  if (members) return joinList(members, place, budget);
  const output = new Output(budget);
  output.append(value, '', place.line);
  return output.finish(place);
}
