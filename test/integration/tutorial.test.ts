import { readFileSync } from 'node:fs';
import { sandbox } from '../support/sandbox.ts';

const PLAN_ID = /plan_[0-9a-z]+/g;
const squeezed = (text) => text.replace(/[ \t]+/g, ' ').trim();

/** A block is a file, named in its first line, or commands, each followed by some of what it prints. */
function stepsOf(page) {
  return [...page.matchAll(/^```(\w+)\n([^]*?)^```/gm)].flatMap(([, language, text]) => {
    if (language !== 'console') return { files: { [/^(?:#|--) (\S+)\n/.exec(text)[1]]: text } };
    return text
      .split(/^\$ /m)
      .slice(1)
      .map((step) => {
        const [line, ...printed] = step.split('\n');
        const [command, code = 0] = line.split(/ +# exits /);
        return { command, code: Number(code), printed: printed.filter(Boolean) };
      });
  });
}

test('every command of the tutorial does what the page says', async () => {
  const box = await sandbox({ sql: '' });
  // The suite's servers stand in for the local ones.
  box.write({
    'config.yaml': null,
    '.env': `TIDEMARK_DATABASE_URL=${box.url}\nTEMPORAL_ADDRESS=${process.env.TEST_TEMPORAL_ADDRESS}\n`,
  });
  const steps = stepsOf(readFileSync('docs/tutorial.md', 'utf8'));
  expect(steps.length).toBeGreaterThan(20);
  let planId;
  for (const { files, command, code, printed } of steps) {
    if (files) {
      box.write(files);
      continue;
    }
    if (box.workers.length === 0) await box.startWorker();
    const [program, ...args] = command.replace(PLAN_ID, planId).match(/"[^"]*"|\S+/g);
    expect(program).toBe('tidemark');
    const result = await box.cli(...args.map((arg) => arg.replace(/^"|"$/g, '')));
    expect({ command, ...result }).toEqual({ command, ...result, code });
    planId = /Started (plan_\w+)/.exec(result.output)?.[1] ?? planId;
    for (const line of printed) expect(squeezed(result.output)).toContain(squeezed(line.replace(PLAN_ID, planId)));
  }
});
