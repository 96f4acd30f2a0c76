import { fail, type Place } from '../../errors.ts';
import { Phrase } from '../../sql/phrase.ts';
import { suggest } from '../../words.ts';
import { holds } from './evaluate.ts';
import type { Expander } from './expander.ts';
import { itemsOf, joinList, membersOf, Output } from './output.ts';
import type { Lambda } from './scope.ts';
import { isCompound, plainText } from './values.ts';

export type Operator = (call: Call) => Phrase;

/** One use of an operator. Its arguments are as written, so that a branch that is not taken is never expanded. */
export class Call implements Place {
  readonly file: string;
  readonly line: number;
  readonly name: string;
  /** What is between its brackets. */
  readonly body: Phrase;
  readonly positional: Phrase[] = [];
  readonly named = new Map<string, Phrase>();

  constructor(
    written: Phrase,
    readonly expander: Expander,
  ) {
    [this.file, this.line, this.name] = [written.file, written.line, written.tokens[0]?.text ?? ''];
    this.body = written.slice(2, -1);
    for (const argument of this.body.split()) {
      const key = argument.tokens[1]?.text === ':=' ? argument.keyword : undefined;
      if (key === undefined) this.positional.push(argument);
      else if (this.named.has(key)) fail(argument, `${key} is given twice`, 'Remove one of them.');
      else this.named.set(key, argument.slice(2));
    }
  }

  /** The expanded arguments by name. The first `needed` of them must be there. */
  arguments<Name extends string>(needed: number, ...names: readonly Name[]): Partial<Record<Name, Phrase>> {
    this.allowNamed(...names);
    const usage = `Write ${this.name}(${names.map((name, i) => (i < needed ? name : `[${name}]`)).join(', ')}).`;
    if (this.positional.length > names.length) fail(this, `${this.name} has too many arguments`, usage);
    const entries = names.flatMap((name, i) => {
      if (this.positional[i] && this.named.has(name)) fail(this, `${name} is given twice`, usage);
      const argument = this.positional[i] ?? this.named.get(name);
      if (!argument && i < needed) fail(this, `${this.name} needs its ${name}`, usage);
      return argument ? [[name, this.expand(argument)]] : [];
    });
    return Object.fromEntries(entries) as Partial<Record<Name, Phrase>>;
  }

  /** The positional arguments, expanded. A list that a macro made counts as its items. */
  values(least: number, ...named: readonly string[]): Phrase[] {
    this.allowNamed(...named);
    const values = this.positional
      .map((argument) => this.expand(argument))
      .flatMap((value) => membersOf(value) ?? value);
    const given = values.filter(({ isEmpty }) => !isEmpty);
    return given.length < least ? fail(this, `${this.name} needs an argument`) : given;
  }

  /** For `(list, fn)` and `(a, b, …, fn)`. */
  itemsAndFunction(): [items: readonly Phrase[], apply: (values: readonly Phrase[]) => Phrase] {
    this.allowNamed();
    const at = this.positional.findLastIndex((argument) => this.expander.lambdaOf(argument));
    const lambda = at > 0 ? this.expander.lambdaOf(this.from(at)) : undefined;
    if (!lambda) fail(this, `${this.name} takes a list and a lambda`, `Write ${this.name}([a, b], x -> x + 1).`);
    const lists = this.positional.slice(0, at).map((argument) => this.expand(argument));
    return [at === 1 ? lists.flatMap(itemsOf) : lists, (values) => this.apply(lambda, values)];
  }

  apply(lambda: Lambda, given: readonly Phrase[]): Phrase {
    const { parameters } = lambda;
    const values = parameters.length > 1 && given.length === 1 ? given.flatMap(itemsOf) : given;
    if (values.length !== parameters.length)
      fail(this, `the lambda of ${this.name} takes (${parameters.join(', ')}), and was given ${values.length}`);
    return this.expander.apply(lambda, values);
  }

  /** The arguments from one to another with their commas, for a statement that has commas of its own. */
  from(first: number, end = this.positional.length): Phrase {
    const indexOf = (argument: Phrase | undefined, at: number) =>
      this.body.tokens.findIndex((token) => token === argument?.tokens.at(at));
    return this.body.slice(indexOf(this.positional[first], 0), indexOf(this.positional[end - 1], -1) + 1);
  }

  expand(argument: Phrase): Phrase {
    return this.expander.expand(argument);
  }

  flag(value: Phrase | undefined, otherwise: boolean): boolean {
    return value ? holds(value) : otherwise;
  }

  text(value: Phrase | undefined, otherwise = ''): string {
    return value ? plainText(value) : otherwise;
  }

  /** The first is the default. */
  oneOf(value: Phrase | undefined, choices: readonly string[]): string {
    const choice = this.text(value, choices[0]).toLowerCase();
    if (choices.includes(choice)) return choice;
    return fail(value ?? this, `${this.name} does not take '${choice}'`, `Use one of '${choices.join("', '")}'.`);
  }

  /** SQL that the operator makes, on the line of the call. */
  parse(text: string): Phrase {
    return this.expander.parse(text, this);
  }

  /** Text is SQL. Phrases keep their own lines, and a list of them is joined with commas. */
  sql(parts: readonly string[], ...values: readonly (Phrase | readonly Phrase[] | string | undefined)[]): Phrase {
    const output = new Output(this.expander.budget);
    let gap = '';
    const add = (piece: Phrase | string) => {
      const isText = typeof piece === 'string';
      const phrase = isText ? Phrase.of({ file: this.file, line: this.line, text: piece }) : piece;
      if (isText && piece.startsWith(' ')) gap = ' ';
      output.append(phrase, gap, isText ? this.line : undefined);
      if (!phrase.isEmpty) gap = isText && piece.endsWith(' ') ? ' ' : '';
    };
    parts.forEach((part, i) => {
      const value = values[i] ?? '';
      add(part);
      add(typeof value === 'string' || value instanceof Phrase ? value : this.list(value));
    });
    return output.finish(this);
  }

  list(items: readonly Phrase[]): Phrase {
    return joinList(items, this, this.expander.budget);
  }

  join(items: readonly Phrase[], separator: string): Phrase {
    return this.sql(
      items.map((_, i) => (i === 0 ? '' : separator)),
      ...items,
    );
  }

  /** Safe beside an operator. */
  operand(value: Phrase | undefined): Phrase {
    return value && isCompound(value) ? this.sql`(${value})` : (value ?? this.parse(''));
  }

  private allowNamed(...names: readonly string[]): void {
    for (const [key, value] of this.named) {
      const hint = suggest(key, names) ?? (names.length > 0 ? `It has ${names.join(', ')}.` : undefined);
      if (!names.includes(key)) fail(value, `${this.name} has no argument ${key}`, hint);
    }
  }
}
