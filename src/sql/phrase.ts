import { fail, type Place } from '../errors.ts';
import { tokenize, type Fragment, type Token } from './tokens.ts';

const CLOSER: Readonly<Record<string, string>> = { '(': ')', '[': ']' };

/** A run of tokens that can be cut at its brackets and separators, and always knows its place and its text. */
export class Phrase implements Fragment {
  readonly file: string;
  readonly line: number;

  private constructor(
    readonly tokens: readonly Token[],
    private readonly source: string,
    place: Place,
  ) {
    this.file = place.file;
    this.line = tokens[0]?.line ?? place.line;
  }

  static of(fragment: Fragment): Phrase {
    return new Phrase(tokenize(fragment), fragment.text, fragment);
  }

  /** For text whose tokens are known already, and keep the lines that they came from. */
  static ofTokens(tokens: readonly Token[], text: string, place: Place): Phrase {
    return new Phrase(tokens, text, place);
  }

  /** The white space and comments between a token and the one before it. */
  gapBefore(index: number): string {
    const [before, token] = [this.tokens[index - 1], this.tokens[index]];
    return before && token ? this.source.slice(before.end, token.start) : '';
  }

  /** The tokens that are outside any bracket, with the opening brackets themselves. */
  outline(): Token[] {
    const outer: Token[] = [];
    for (let i = 0, token = this.tokens[0]; token; token = this.tokens[(i = this.endOfGroup(i))]) outer.push(token);
    return outer;
  }

  get text(): string {
    return this.source.slice(this.tokens[0]?.start ?? 0, this.tokens.at(-1)?.end ?? 0);
  }

  get isEmpty(): boolean {
    return this.tokens.length === 0;
  }

  /** Whether it is one string constant and nothing more. */
  get isString(): boolean {
    return this.tokens.length === 1 && this.tokens[0]?.type === 'string';
  }

  /** The first token in lower case, if it is a word. */
  get keyword(): string | undefined {
    const [first] = this.tokens;
    return first?.type === 'word' ? first.text.toLowerCase() : undefined;
  }

  slice(from: number, to?: number): Phrase {
    return new Phrase(this.tokens.slice(from, to), this.source, this);
  }

  /** The statements between semicolons. */
  statements(): Phrase[] {
    return this.cutAt(this.tokens.flatMap((token, i) => (token.text === ';' ? [i] : [])));
  }

  /** The parts between commas that are outside any bracket. */
  split(): Phrase[] {
    const commas: number[] = [];
    for (let i = 0; i < this.tokens.length; i = this.endOfGroup(i)) if (this.tokens[i]?.text === ',') commas.push(i);
    return this.cutAt(commas);
  }

  /** What is inside, if one pair of brackets encloses the whole phrase. */
  inside(): Phrase | undefined {
    const enclosed = this.tokens.length > 1 && this.endOfGroup(0) === this.tokens.length;
    return enclosed ? this.slice(1, -1) : undefined;
  }

  /** The items of `(a, b)`, `[a, b]` or `ARRAY[a, b]`. Anything else is a list of one. */
  items(): Phrase[] {
    return (this.keyword === 'array' ? this.slice(1) : this).inside()?.split() ?? [this];
  }

  /** The index after the token at `from`, or after its closing bracket if it opens one. */
  endOfGroup(from: number): number {
    const open: Token[] = [];
    for (let i = from, token = this.tokens[i]; token; token = this.tokens[++i]) {
      if (token.text === '(' || token.text === '[') open.push(token);
      else if (token.text === ')' || token.text === ']') {
        if (CLOSER[open.pop()?.text ?? ''] !== token.text) fail(this.slice(i), `unexpected ${token.text}`);
      }
      if (open.length === 0) return i + 1;
    }
    const unclosed = open.at(-1);
    return unclosed ? fail({ file: this.file, line: unclosed.line }, `this ${unclosed.text} is never closed`) : from;
  }

  private cutAt(separators: readonly number[]): Phrase[] {
    return [...separators, this.tokens.length]
      .map((end, i) => this.slice((separators[i - 1] ?? -1) + 1, end))
      .filter((part) => !part.isEmpty);
  }
}
