// The operators that choose, repeat and compute.
import { fail } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import type { Call, Operator } from './call.ts';
import { evaluate, holds } from './evaluate.ts';
import { plainText, valueSql } from './values.ts';

const STATEMENT = /^(select|with|insert|update|delete|merge|create|alter|drop|grant|revoke|analyze|comment|set)$/;

/** Where the second branch begins. A statement has commas of its own, so only another statement ends it. */
function startOfElse({ positional }: Call): number {
  const first = positional[1]?.keyword ?? '';
  if (!STATEMENT.test(first)) return 2;
  const ends = /^(grant|revoke)$/.test(first) ? /^(grant|revoke)$/ : first === 'alter' ? /^alter table/ : STATEMENT;
  const beginning = ({ keyword = '', tokens }: Phrase) =>
    first === 'alter' ? `${keyword} ${tokens[1]?.text.toLowerCase() ?? ''}` : keyword;
  const at = positional.findIndex((part, i) => i > 1 && part.tokens.length > 1 && ends.test(beginning(part)));
  return at < 0 ? positional.length : at;
}

function choose(call: Call): Phrase {
  const [test, first] = call.positional;
  const [split, count] = [startOfElse(call), call.positional.length];
  if (!test || !first || call.named.size > 0 || (count > 3 && !STATEMENT.test(first.keyword ?? '')))
    fail(call, '@IF takes a test and one or two results', 'Write @IF(test, then, otherwise).');
  if (holds(call.expand(test))) return call.expand(call.from(1, split));
  if (split < count) return call.expand(call.from(split));
  // It would never run, and nobody would be told.
  if (/^@runtime_stage\s*=\s*'creating'$/i.test(test.text)) {
    fail(
      test,
      "there is no stage 'creating': a model's statements run with each batch",
      'Remove the @IF and make the statement safe to repeat. For an index, use the indexes key.',
    );
  }
  return call.parse('');
}

function variable(isBlueprint: boolean): Operator {
  return (call) => {
    const [written, fallback = call.named.get('default'), extra] = call.positional;
    const quoted = written && call.expand(written);
    if (!quoted?.isString || extra)
      fail(call, `${call.name} takes the name of a variable in quotes`, `Write ${call.name}('name', default).`);
    const name = plainText(quoted).toLowerCase();
    const { blueprint, variables } = call.expander.scope;
    const ofBlueprint = isBlueprint ? blueprint?.get(name) : undefined;
    if (ofBlueprint) return call.parse(ofBlueprint.text);
    if (!isBlueprint && variables.has(name)) return call.parse(valueSql(variables.get(name), call));
    return fallback ? call.expand(fallback) : call.parse('NULL');
  };
}

function connective(word: string): Operator {
  return (call) => {
    const tests = call.values(0).filter(({ text }) => text.toLowerCase() !== 'null');
    return tests.length === 0
      ? call.parse('TRUE')
      : call.join(
          tests.map((test) => call.operand(test)),
          ` ${word} `,
        );
  };
}

export const CONTROL_OPERATORS: Readonly<Record<string, Operator>> = {
  if: choose,
  var: variable(false),
  blueprint_var: variable(true),
  and: connective('AND'),
  or: connective('OR'),
  def(call) {
    const [{ keyword: name, tokens } = call.body, value] = call.positional;
    const { locals } = call.expander.scope;
    if (!name || tokens.length > 1 || !value) fail(call, '@DEF takes a name and a value', 'Write @DEF(size, 10);');
    if (!locals) fail(call, '@DEF is a statement of its own', 'Put it after the header.');
    const written = call.from(1);
    const lambda = written.tokens[0]?.type === 'macro' ? undefined : call.expander.lambdaOf(written);
    // `data -> 'key'` is JSON's operator, unless data comes again.
    const isJson =
      lambda?.body.tokens[0]?.type === 'string' && !lambda.body.text.toLowerCase().includes(lambda.parameters[0] ?? '');
    locals.set(name, lambda && !isJson ? lambda : call.expand(written));
    return call.parse('');
  },
  each(call) {
    const [items, apply] = call.itemsAndFunction();
    return call.list(items.map((item) => apply([item])));
  },
  filter(call) {
    const [items, apply] = call.itemsAndFunction();
    return call.list(items.filter((item) => holds(apply([item]))));
  },
  reduce(call) {
    const [items, apply] = call.itemsAndFunction();
    if (items.length === 0) fail(call, '@REDUCE has an empty list', 'Give it at least one item.');
    return items.reduce((result, item) => apply([result, item]));
  },
  eval: (call) => call.parse(valueSql(evaluate(call.arguments(1, 'expression').expression ?? call.body), call)),
  sql: (call) => call.expand(call.parse(call.text(call.arguments(1, 'text').text))),
};
