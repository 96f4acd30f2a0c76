import { fail, type Place } from '../errors.ts';
import { displayName, foldIdentifier, splitName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import type { Hole, Template } from '../sql/template.ts';
import { countLines, identifier, literal } from '../sql/text.ts';
import { numberSql, renderTimeMacro, SAMPLE_TIMES, TIME_MACROS } from '../sql/time-macros.ts';
import { stringValue, type Fragment, type Token } from '../sql/tokens.ts';
import { suggest } from '../words.ts';

export interface MacroScope {
  /** By lower-case name. */
  readonly variables: ReadonlyMap<string, unknown>;
  /** Looked up first. Their own macros are expanded without them. */
  readonly parameters?: ReadonlyMap<string, Phrase>;
  readonly thisModel?: { readonly name: string; readonly schema: string; readonly table: string };
}

/** Fills in variables, and marks time macros and `@this_model` as holes. Every line keeps its number. */
export function expandMacros(phrase: Phrase, scope: MacroScope): Template {
  const { file, line, text } = phrase;
  if (!text.includes('@')) return { file, line, text, holes: [] };
  const expansion = new Expansion();
  expansion.append(phrase, scope);
  return { file, line, text: expansion.text, holes: expansion.holes };
}

class Expansion {
  text = '';
  readonly holes: Hole[] = [];

  append(phrase: Phrase, scope: MacroScope, onOneLine = false): void {
    const { tokens, text } = phrase;
    const origin = tokens[0]?.start ?? 0;
    const between = (from: number, to: number) => text.slice(from - origin, to - origin);
    for (let i = 0, at = origin, token = tokens[0]; token; token = tokens[i]) {
      this.text += onOneLine && token.start > at ? ' ' : between(at, token.start);
      const lengthBefore = this.text.length;
      i = this.appendNext(phrase, i, token, scope);
      at = tokens[i - 1]?.end ?? at;
      const linesLost = countLines(between(token.start, at)) - countLines(this.text.slice(lengthBefore));
      if (linesLost > 0 && !onOneLine) this.text += '\n'.repeat(linesLost);
    }
  }

  /** Appends what begins at one token, and gives the index of the token after it. */
  private appendNext(phrase: Phrase, index: number, token: Token, scope: MacroScope): number {
    const place = { file: phrase.file, line: token.line };
    const next = phrase.tokens[index + 1];
    if (token.text === '@' && next?.type === 'string' && next.start === token.end && !endsOperator(phrase, index)) {
      this.text += literal(interpolate(stringValue(next), scope, place, /@\{\w+\}|@\w+/g));
      return index + 2;
    }
    if (token.type === 'macro' && !token.text.startsWith('@{')) return this.appendMacro(phrase, index, token, scope);

    const end = endOfIdentifier(phrase.tokens, index);
    const written = end === index + 1 ? token.text : phrase.slice(index, end).text;
    if (token.type === 'string' || !written.includes('@{')) {
      this.text += token.text;
      return index + 1;
    }
    const name = interpolate(token.type === 'quoted' ? foldIdentifier(written) : written, scope, place);
    this.text += token.type !== 'quoted' && (splitName(name) ?? /^\d+$/.test(name)) ? name : identifier(name);
    return end;
  }

  private appendMacro(phrase: Phrase, index: number, token: Token, scope: MacroScope): number {
    const place = { file: phrase.file, line: token.line };
    const name = token.text.slice(1).toLowerCase();
    const next = phrase.tokens[index + 1];
    const start = this.text.length;
    const parameter = scope.parameters?.get(name);

    if (name === 'var' && next?.text === '(') {
      const end = phrase.endOfGroup(index + 1);
      this.appendVar(phrase.slice(index + 1, end), scope);
      return end;
    } else if (parameter) this.appendArgument(parameter, { ...scope, parameters: undefined });
    else if (TIME_MACROS.has(name)) {
      this.text += renderTimeMacro(name, SAMPLE_TIMES);
      this.holes.push({ type: 'time', macro: name, start, end: this.text.length });
    } else if (name === 'this_model' && scope.thisModel) {
      this.text += identifier(scope.thisModel.schema, scope.thisModel.table);
      this.holes.push({ type: 'model', model: scope.thisModel.name, isThis: true, start, end: this.text.length });
    } else if (scope.variables.has(name)) this.text += valueSql(scope.variables.get(name), place);
    else if (endsOperator(phrase, index)) this.text += token.text;
    else if (next?.text === '(') {
      fail(place, `the macro operator ${token.text} is not supported`, 'Write out the SQL that it stands for.');
    } else failUnknown(name, scope, place);
    return index + 1;
  }

  /** In brackets if it has an operator, or `@x * 2` would bind to half of it and `1-@x` could start a comment. */
  private appendArgument(argument: Phrase, scope: MacroScope): void {
    let hasOperator = false;
    for (let i = 0; i < argument.tokens.length - 1; i = argument.endOfGroup(i))
      hasOperator ||= /^([-+*/<>=~!#%^&|]|and|or|not|is|between|like|ilike|in)$/i.test(argument.tokens[i]?.text ?? '');
    if (hasOperator) this.text += '(';
    this.append(argument, scope, true);
    if (hasOperator) this.text += ')';
  }

  private appendVar(call: Phrase, scope: MacroScope): void {
    const [first, fallback] = call.items();
    const token = first?.tokens[0];
    if (token?.type !== 'string')
      fail(call, '@VAR takes the name of a variable in quotes', "Write @VAR('name', default).");
    const name = stringValue(token).toLowerCase();
    if (!scope.variables.has(name) && fallback) this.appendArgument(fallback, scope);
    else this.text += valueSql(scope.variables.get(name) ?? null, call);
  }
}

/** Whether an @ is the tail of an operator: `tags<@ARRAY[1]`, `tags <@'{1}'`, `name^@prefix`. */
function endsOperator({ tokens }: Phrase, index: number): boolean {
  const previous = tokens[index - 1];
  return previous !== undefined && previous.end === tokens[index]?.start && '<^'.includes(previous.text);
}

/** `raw_@{region}_2024` is several tokens with nothing between them. */
function endOfIdentifier(tokens: readonly Token[], from: number): number {
  const isPart = (token?: Token) => token?.type === 'word' || token?.type === 'number' || token?.text.startsWith('@{');
  let end = from + 1;
  while (isPart(tokens[end - 1]) && isPart(tokens[end]) && tokens[end]?.start === tokens[end - 1]?.end) end++;
  return end;
}

function interpolate(text: string, scope: MacroScope, place: Place, pattern = /@\{\w+\}/g): string {
  return text.replace(pattern, (macro) => {
    const name = macro.replace(/[@{}]/g, '').toLowerCase();
    const parameter = scope.parameters?.get(name);
    if (parameter) return parameter.tokens[0]?.type === 'string' ? stringValue(parameter.tokens[0]) : parameter.text;
    if (TIME_MACROS.has(name)) {
      fail(place, `@${name} cannot be part of a name or a string`, `Use it as a value: 'text' || @${name}.`);
    }
    if (!scope.variables.has(name)) failUnknown(name, scope, place);
    const value = scope.variables.get(name);
    if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return String(value);
    return fail(place, `@${name} cannot be part of a name or a string`, 'Only text, a number, true or false can.');
  });
}

function valueSql(value: unknown, place: Place): string {
  if (typeof value === 'string') return literal(value);
  if (typeof value === 'number') return numberSql(String(value));
  if (typeof value === 'boolean' || value === null) return String(value).toUpperCase();
  if (Array.isArray(value)) return `ARRAY[${value.map((item) => valueSql(item, place)).join(', ')}]`;
  return fail(place, 'a variable that is a map cannot be used in SQL', 'Make a variable of each entry.');
}

function failUnknown(name: string, scope: MacroScope, place: Place): never {
  const known = [...TIME_MACROS, ...scope.variables.keys(), ...(scope.parameters?.keys() ?? []), 'this_model'];
  const definition = scope.parameters
    ? 'Pass it to the audit, or give it a default.'
    : 'Define it under variables in the config.';
  const hint =
    suggest(
      `@${name}`,
      known.map((macro) => `@${macro}`),
    ) ?? `${definition} For an absolute value, write abs(${displayName(name)}).`;
  return fail(place, `unknown macro @${name}`, hint);
}

/** A header value with its variables filled in. `cron @daily` needs no quotes. */
export function expandValue(value: Phrase, scope: MacroScope): Phrase {
  const isPlain = value.tokens.every(({ type, text }) => type === 'string' || !text.includes('@'));
  return isPlain || /^@(hourly|daily|weekly|monthly|yearly|annually|midnight)$/.test(value.text)
    ? value
    : Phrase.of(withTimeMacros(expandMacros(value, scope)));
}

/** They stay as written, for the settings of a kind that are SQL. */
function withTimeMacros({ text, holes, ...place }: Template): Fragment {
  const restore = (written: string, hole: Hole) =>
    hole.type === 'time' ? `${written.slice(0, hole.start)}@${hole.macro}${written.slice(hole.end)}` : written;
  return { ...place, text: holes.reduceRight(restore, text) };
}
