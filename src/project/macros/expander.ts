import { fail, type Place } from '../../errors.ts';
import { foldIdentifier, splitName } from '../../sql/names.ts';
import { Phrase } from '../../sql/phrase.ts';
import { identifier, literal } from '../../sql/text.ts';
import { TIME_MACROS } from '../../sql/time-macros.ts';
import { stringValue, type Token } from '../../sql/tokens.ts';
import { endOfIdentifier, endsOperator } from './adjacent.ts';
import { Call } from './call.ts';
import { CLAUSES, endOfClause, JOIN_WORD } from './clauses.ts';
import { failUnknown, failUnknownOperator, findOperator } from './operators.ts';
import { moved, Output, type Budget } from './output.ts';
import type { Lambda, MacroScope } from './scope.ts';
import { splice, type Replacement } from './splice.ts';
import { plainText, valueSql } from './values.ts';

/** Expands all that is known when the project loads. Time macros and `@this_model` stay, and become holes later. */
export class Expander {
  constructor(
    readonly scope: MacroScope,
    readonly budget: Budget,
    /** The parameters of the lambdas around. Their values are expanded already. */
    private readonly bound: ReadonlyMap<string, Phrase> = new Map(),
  ) {}

  expand(phrase: Phrase): Phrase {
    this.budget.spend(1 + phrase.tokens.length);
    return this.budget.nested(phrase, () => {
      const output = new Output(this.budget);
      for (let i = 0, token = phrase.tokens[0]; token; token = phrase.tokens[i]) {
        const replacement = this.replace(phrase, i, token, output);
        if (!replacement) output.push(token, phrase.gapBefore(i++));
        // Unchanged, so that a list stays one.
        else if (i === 0 && replacement.end === phrase.tokens.length && !replacement.isMoved) return replacement.value;
        else if (i === 0 && replacement.end === phrase.tokens.length)
          return moved(replacement.value, phrase, this.budget);
        else i = splice(output, phrase, i, replacement);
      }
      return output.finish(phrase);
    });
  }

  apply({ parameters, body, bound }: Lambda, values: readonly Phrase[]): Phrase {
    const inner = new Map(bound);
    values.forEach((value, i) => inner.set(parameters[i] ?? '', value));
    return new Expander(this.scope, this.budget, inner).expand(body);
  }

  /** Reads `x -> body`, `(x, y) -> body`, or the name of a function that `@DEF` made. */
  lambdaOf(phrase: Phrase): Lambda | undefined {
    const { tokens } = phrase;
    const defined =
      tokens.length === 1 ? this.scope.locals?.get(phrase.text.toLowerCase().replace('@', '')) : undefined;
    if (defined) return defined instanceof Phrase ? undefined : defined;
    const arrow = phrase.endOfGroup(0);
    if (tokens[arrow]?.text !== '-' || tokens[arrow + 1]?.text !== '>' || tokens[arrow + 2]?.text === '>')
      return undefined;
    const names = phrase.slice(0, arrow).items();
    if (!names.every((name) => name.keyword && name.tokens.length === 1)) return undefined;
    return { parameters: names.map(({ keyword = '' }) => keyword), body: phrase.slice(arrow + 2), bound: this.bound };
  }

  /** SQL that a macro made, all on one line. */
  parse(text: string, { file, line }: Place): Phrase {
    const output = new Output(this.budget);
    output.append(Phrase.of({ file, line, text }), '', line);
    return output.finish({ file, line });
  }

  interpolate(text: string, place: Place, pattern: RegExp): string {
    return text.replace(pattern, (macro) => {
      const name = macro.replace(/[@{}]/g, '').toLowerCase();
      const value = this.valueOf(name, place);
      const refuse = (hint: string) => fail(place, `@${name} cannot be part of a name or a string`, hint);
      if (value ? value.tokens.some(({ type }) => type === 'macro') : TIME_MACROS.has(name))
        refuse(`Use it as a value: 'text' || @${name}.`);
      if (!value) return failUnknown(name, this.scope, place);
      if (value.keyword === 'null' || value.keyword === 'array') refuse('Only text, a number, true or false can.');
      this.budget.spend(value.text.length);
      return /^(TRUE|FALSE)$/.test(value.text) ? value.text.toLowerCase() : plainText(value);
    });
  }

  private replace(phrase: Phrase, index: number, token: Token, output: Output): Replacement | undefined {
    if (token.type === 'string') return undefined;
    const place = { file: phrase.file, line: token.line };
    const next = phrase.tokens[index + 1];
    if (token.text === '@' && next?.type === 'string' && next.start === token.end && !endsOperator(phrase, index)) {
      const text = this.interpolate(stringValue(next), place, /@\{\w+\}|@\w+/g);
      return { value: this.parse(literal(text), place), end: index + 2 };
    }
    if (token.type === 'symbol') return undefined;
    if (token.type === 'macro' && !token.text.startsWith('@{')) return this.replaceMacro(phrase, index, token, output);
    if (token.type === 'quoted') {
      const inLambda = [...this.bound.keys()].filter((name) => /^\w+$/.test(name)).map((name) => `|@${name}\\b`);
      const written = foldIdentifier(token.text);
      const name = this.interpolate(written, place, new RegExp(`@\\{\\w+\\}${inLambda.join('')}`, 'gi'));
      return name === written ? undefined : { value: this.parse(identifier(name), place), end: index + 1 };
    }

    const end = endOfIdentifier(phrase.tokens, index);
    if (end > index + 1 || token.type === 'macro') {
      const name = this.interpolate(phrase.slice(index, end).text, place, /@\{\w+\}|@\w+/g);
      return { value: this.parse((splitName(name) ?? /^\d+$/.test(name)) ? name : identifier(name), place), end };
    }
    const value = token.type === 'word' ? this.bound.get(token.text.toLowerCase()) : undefined;
    const isOwnName = phrase.tokens[index - 1]?.text === '.' || next?.text === '(' || next?.text === ':=';
    return value && !isOwnName ? { value, end, isMoved: true } : undefined;
  }

  private replaceMacro(phrase: Phrase, index: number, token: Token, output: Output): Replacement | undefined {
    const place = { file: phrase.file, line: token.line };
    const name = token.text.slice(1).toLowerCase();
    const isCall = phrase.tokens[index + 1]?.text === '(';
    const operator = isCall ? findOperator(name, this.scope) : undefined;
    if (operator ?? (isCall && CLAUSES.has(name))) {
      const end = phrase.endOfGroup(index + 1);
      const call = new Call(phrase.slice(index, end), this);
      return operator ? { value: operator(call), end } : this.clause(name, call, phrase, end, output);
    }
    const value = this.valueOf(name, place);
    if (value) return { value, end: index + 1, isMoved: true, isAlwaysBracketed: this.scope.parameters?.has(name) };
    if (TIME_MACROS.has(name) || (name === 'this_model' && this.scope.thisModel)) return undefined;
    if (endsOperator(phrase, index)) return undefined;
    return isCall ? failUnknownOperator(token.text, this.scope, place) : failUnknown(name, this.scope, place);
  }

  private clause(name: string, call: Call, phrase: Phrase, from: number, output: Output): Replacement {
    const end = endOfClause(name, phrase, from);
    if (call.flag(call.arguments(1, 'test').test, true)) {
      const continues = name === 'with' && output.tokens.at(-1)?.text === ',';
      return { value: call.sql`${continues ? '' : CLAUSES.get(name)} ${this.expand(phrase.slice(from, end))}`, end };
    }
    while (name === 'join' && JOIN_WORD.test(output.tokens.at(-1)?.text ?? '')) output.dropLast();
    if (name === 'with' && output.tokens.at(-1)?.text === ',') output.dropLast();
    return { value: call.parse(''), end };
  }

  private valueOf(name: string, place: Place): Phrase | undefined {
    const { parameters, locals, blueprint, variables } = this.scope;
    const [bound, parameter, local] = [this.bound.get(name), parameters?.get(name), locals?.get(name)];
    if (bound) return bound;
    if (parameter) return new Expander({ ...this.scope, parameters: undefined }, this.budget).expand(parameter);
    if (local instanceof Phrase) return local;
    if (TIME_MACROS.has(name)) return undefined;
    return (
      blueprint?.get(name) ??
      (variables.has(name) ? this.parse(valueSql(variables.get(name), place), place) : undefined)
    );
  }
}
