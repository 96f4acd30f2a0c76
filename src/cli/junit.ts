import { stripVTControlCharacters } from 'node:util';
import { groupBy } from '../groups.ts';
import type { TestReport, TestResult } from '../index.ts';
import { describeFaults } from './test-view.ts';
import { markupText } from './text.ts';

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${markupText(String(value))}"`)
    .join('');
}

function totals(tests: readonly TestResult[]): string {
  const count = (wanted: TestResult['status']) => tests.filter(({ status }) => status === wanted).length;
  const time = tests.reduce((sum, { milliseconds }) => sum + milliseconds, 0) / 1000;
  return attributes({ tests: tests.length, failures: count('failed'), errors: count('error'), time });
}

function testCase(test: TestResult): string {
  const { name, file, line, model = file, status, milliseconds } = test;
  const open = `    <testcase${attributes({ name, classname: model, file, line, time: milliseconds / 1000 })}`;
  const [first] = [...test.problems, ...test.mismatches];
  if (!first) return `${open}/>`;
  const tag = status === 'failed' ? 'failure' : 'error';
  const details = markupText(stripVTControlCharacters(describeFaults(test, true)));
  return `${open}>\n      <${tag}${attributes({ message: first.message })}>${details}</${tag}>\n    </testcase>`;
}

/** JUnit XML, with a suite for each file. */
export function asJunit({ tests }: TestReport): string {
  const suites = [...groupBy(tests, ({ file }) => file)].flatMap(([name, own]) => [
    `  <testsuite${attributes({ name })}${totals(own)}>`,
    ...own.map(testCase),
    '  </testsuite>',
  ]);
  const root = `<testsuites name="tidemark"${totals(tests)}>`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, '</testsuites>\n'].join('\n');
}
