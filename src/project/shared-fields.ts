import { z } from 'zod';
import { messageOf } from '../errors.ts';
import { unitOfCron } from '../time/cron.ts';
import * as header from './header.ts';

export const changePolicy = z.enum(['error', 'warn', 'allow', 'ignore']);

export const cron = header.text.superRefine((expression, context) => {
  try {
    if (expression.trim() === '') throw new Error('it is empty');
    if (!unitOfCron(expression)) context.addIssue('it may fire no more often than every 5 minutes');
  } catch (error) {
    context.addIssue(
      `'${expression}' is not a cron expression: ${messageOf(error)}. Write, say, '@daily' or '0 6 * * *'.`,
    );
  }
});
