import { z } from 'zod';
import { ruleName, unknownRuleRemedy } from '../lint/rules/index.ts';
import { flag, keyed } from './validate.ts';

/** A list of rules, one rule, or ALL. */
const ruleNames = z
  .union([z.string(), z.array(z.string())], { error: 'expected a list of rules, or ALL' })
  .transform((value, context) =>
    [value].flat().flatMap((written, i) => {
      const name = ruleName(written);
      if (name !== undefined) return [name];
      const message = `there is no rule ${written}. ${unknownRuleRemedy(written)}`;
      context.addIssue({ code: 'custom', message, path: Array.isArray(value) ? [i] : [] });
      return [];
    }),
  )
  .default([]);

export const LinterConfig = keyed({
  enabled: flag.default(true),
  rules: ruleNames,
  warn_rules: ruleNames,
  ignored_rules: ruleNames,
})
  .superRefine(({ rules, warn_rules }, context) => {
    const both = warn_rules.filter((name) => rules.includes(name));
    if (both.length === 0) return;
    const message = `rules has ${both.join(', ')} too. Keep each in one of the two lists.`;
    context.addIssue({ code: 'custom', message, path: ['warn_rules'] });
  })
  .prefault({});
