import { fail } from '../errors.ts';
import { locationsIn, parseStatement } from '../sql/parse.ts';
import { identifier, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import { TIME_MACROS, type Times } from '../sql/time-macros.ts';
import { tokenize, type Fragment } from '../sql/tokens.ts';
import { as, findAll, nameParts } from '../sql/tree.ts';
import { asEnd, INSTANT_FORMS, parseInstant, toIso } from '../time/instant.ts';
import { DAY, describeOffset, toWall, UTC } from '../time/zone.ts';
import type { TestCase } from './test-case.ts';
import { textOf } from './written.ts';

export const TIME_VARS: readonly string[] = ['start', 'end', 'execution_time', 'latest'];

/** A time that the test leaves out is 1970-01-01, as in SQLMesh. */
export function timesOf({ vars }: TestCase, zone: string): Times & { readonly isFrozen: boolean } {
  for (const [name, entry] of vars)
    if (TIME_MACROS.has(name)) fail(entry, `@${name} cannot be set by itself`, 'Set start, end or execution_time.');
  const read = (name: string, now: number, localTo: string) => {
    const entry = vars.get(name);
    const text = entry ? textOf(entry.value, name) : '1970-01-01';
    return (
      parseInstant(text, now, localTo) ?? fail(entry ?? { file: '', line: 1 }, `${text} is not a time`, INSTANT_FORMS)
    );
  };
  const given = ['execution_time', 'latest'].find((name) => vars.has(name));
  const execution = read(given ?? 'execution_time', Date.now(), UTC).time;
  const now = given ? execution : Date.now();
  const [start, end] = [read('start', now, zone).time, asEnd(read('end', now, zone), zone)];
  return { start, end, execution, zone, isFrozen: given !== undefined };
}

const CLOCK_TYPES = new Map([
  ['current_date', 'date'],
  ['current_time', 'timetz'],
  ['current_timestamp', 'timestamptz'],
  ['localtime', 'time'],
  ['localtimestamp', 'timestamp'],
  ...['now', 'transaction_timestamp', 'statement_timestamp', 'clock_timestamp'].map(
    (name) => [name, 'timestamptz'] as const,
  ),
  ['timeofday', 'text'],
]);
const DAYS = new Map([
  ['yesterday', -1],
  ['today', 0],
  ['tomorrow', 1],
]);
const MAY_READ_CLOCK = /current_|localtime|now|_timestamp|timeofday|\bage\b|today|tomorrow|yesterday/i;

/**
 * Points each read of the clock at a temporary function of the same name, so that a column keeps its name and an
 * expression still matches its twin in GROUP BY. `functions` must run first.
 */
export function freezeClock(statement: Fragment, { execution, zone }: Times): { text: Sql; functions: Sql[] } {
  let { text } = statement;
  if (!MAY_READ_CLOCK.test(text)) return { text: verbatim(text), functions: [] };
  const [tree, tokens, indexOf] = [parseStatement(statement), tokenize(statement), locationsIn(text)];
  const positions = new Map(tokens.map(({ start }, i) => [start, i]));
  const wall = toWall(execution, zone);
  const instant = literal(toIso(wall).slice(0, -1) + describeOffset(execution, zone));
  const edits: { start: number; end: number; text: string }[] = [];
  const names = new Set<string>();
  const replace = (location: number | undefined, tokenCount: number, replacement: string) => {
    const start = indexOf(location);
    const end = tokens[(positions.get(start) ?? 0) + tokenCount - 1]?.end ?? start;
    edits.push({ start, end, text: ` ${replacement}` });
  };

  for (const { op = '', location } of findAll(tree, 'SQLValueFunction')) {
    const name = op.replace(/^SVFOP_|_N$/g, '').toLowerCase();
    if (!CLOCK_TYPES.has(name)) continue;
    names.add(name);
    replace(location, 1, identifier('pg_temp', name) + (op.endsWith('_N') ? '' : '()'));
  }
  for (const { funcname, args = [], location } of findAll(tree, 'FuncCall')) {
    const [name = '', schema] = nameParts(funcname).reverse();
    const isClock = name === 'age' ? args.length === 1 : CLOCK_TYPES.has(name) && args.length === 0;
    if (!isClock || (schema ?? 'pg_catalog') !== 'pg_catalog') continue;
    names.add(name);
    replace(location, schema ? 3 : 1, identifier('pg_temp', name));
  }
  for (const { arg, typeName } of findAll(tree, 'TypeCast')) {
    const constant = as(arg, 'A_Const');
    const word = constant?.sval?.sval?.trim().toLowerCase() ?? '';
    if (!/^(date|time(stamp)?(tz)?)$/.test(nameParts(typeName?.names).at(-1) ?? '')) continue;
    const days = DAYS.get(word);
    if (word === 'now') replace(constant?.location, 1, instant.replace('T', ' '));
    else if (days !== undefined) replace(constant?.location, 1, literal(toIso(wall + days * DAY).slice(0, 10)));
  }
  for (const edit of edits.sort((a, b) => b.start - a.start))
    text = text.slice(0, edit.start) + edit.text + text.slice(edit.end);
  const now = sql`CAST(${instant} AS timestamptz)`;
  return { text: verbatim(text), functions: [...names].flatMap((name) => standIns(name, now)) };
}

function standIns(name: string, now: Sql): Sql[] {
  const define = (parameter: string, result: string, body: string) =>
    sql`CREATE OR REPLACE FUNCTION ${identifier('pg_temp', name)}(${verbatim(parameter)}) RETURNS ${verbatim(result)}
        LANGUAGE sql STABLE AS ${literal(`SELECT ${body}`)}`;
  const type = CLOCK_TYPES.get(name);
  if (!type)
    return ['timestamp', 'timestamptz'].map((of) =>
      define(of, 'interval', `age(CAST(CAST(${now} AS date) AS ${of}), $1)`),
    );
  if (type === 'text') return [define('', type, `to_char(${now}, 'Dy Mon DD HH24:MI:SS.US YYYY TZ')`)];
  const rounded =
    type === 'date' ? [] : [0, 1, 2].map((digits) => `WHEN ${digits} THEN CAST(${now} AS ${type}(${digits}))`);
  const whole = `CAST(${now} AS ${type})`;
  return [define('int DEFAULT 6', type, rounded.length > 0 ? `CASE $1 ${rounded.join(' ')} ELSE ${whole} END` : whole)];
}
