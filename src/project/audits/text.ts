import { literal } from '../../sql/text.ts';
import { expressions, phrase } from '../header.ts';
import { builtin, needsBound, outOfRange, RANGE, rows } from './builtin.ts';

const asText = (column: string) => `CAST((${column}) AS text)`;

function shaped(operator: '~' | '~*', pattern: string) {
  return builtin({ column: phrase }, ({ column: { text } }, tools) => [
    rows(text, `${asText(text)} !${operator} ${literal(`^(?:${pattern})$`)}`, tools),
  ]);
}

function patternList(operator: '~' | 'LIKE', mustMatch: boolean) {
  return builtin({ column: phrase, patterns: expressions }, ({ column: { text }, patterns }, tools) => {
    const matches = patterns.map((pattern) => `${asText(text)} ${operator} (${pattern.text})`).join(' OR ');
    return [rows(text, mustMatch ? `NOT (${matches})` : matches, tools)];
  });
}

const hex = (digits: number) => `[0-9a-f]{${digits}}`;

export const TEXT_AUDITS = {
  not_empty_string: builtin({ column: phrase }, ({ column: { text } }, tools) => [
    rows(text, `${asText(text)} = ''`, tools),
  ]),
  string_length_equal: builtin({ column: phrase, v: phrase }, ({ column: { text }, v }, tools) => [
    rows(text, `length(${text}) <> (${v.text})`, tools),
  ]),
  string_length_between: builtin(
    { column: phrase, ...RANGE },
    ({ column: { text }, ...range }, tools) => [rows(text, outOfRange(`length(${text})`, range), tools)],
    needsBound,
  ),
  valid_uuid: shaped('~*', [hex(8), hex(4), `[1-5]${hex(3)}`, `[89ab]${hex(3)}`, hex(12)].join('-')),
  valid_email: shaped('~', '[-+._0-9A-Za-z]+@[-0-9A-Za-z]+[.][-.0-9A-Za-z]+'),
  valid_url: shaped('~', '(ftp|https?)://[^#$./?[:space:]][^[:space:]]+'),
  valid_http_method: shaped('~', 'CONNECT|DELETE|GET|HEAD|OPTIONS|PATCH|POST|PUT|TRACE'),
  match_regex_pattern_list: patternList('~', true),
  not_match_regex_pattern_list: patternList('~', false),
  match_like_pattern_list: patternList('LIKE', true),
  not_match_like_pattern_list: patternList('LIKE', false),
};
