import { flag, phrase } from '../header.ts';
import { boundsOf, builtin, needsBound, RANGE, rows } from './builtin.ts';

function inRange(measure: string, aggregate: string) {
  return builtin(
    { column: phrase, ...RANGE },
    ({ column: { text }, ...range }, tools) => {
      const value = tools.expression(`${aggregate}(${text}) FILTER (WHERE ${tools.condition})`);
      return [[text, { type: 'statistic', measure, value, bounds: boundsOf(range, tools) }]];
    },
    needsBound,
  );
}

/** Rounded, so that the noise of arithmetic cannot take equal distributions past a threshold of 0. */
const rounded = (value: string) => `round(CAST(${value} AS numeric), 10)`;

/** The sum of p ln(p / q) over the source's values, which is infinite if the target lacks one. */
function divergence(source: string, target: string, condition: string): string {
  const side = (column: string, flags: string) => `SELECT ${column}, ${flags} FROM @this_model WHERE ${condition}`;
  const share = (of: string) => `CAST(sum(${of}) / greatest(sum(sum(${of})) OVER (), 1) AS float8)`;
  const both = `(${side(source, '1, 0')} UNION ALL ${side(target, '0, 1')}) AS sides (value, in_source, in_target)`;
  const shares = `SELECT ${share('in_source')} AS p, ${share('in_target')} AS q FROM ${both} WHERE value IS NOT NULL GROUP BY value`;
  return `SELECT ${rounded(`sum(CASE WHEN q = 0 THEN 'Infinity' ELSE p * ln(p / q) END)`)} FROM (${shares}) AS shares WHERE p > 0`;
}

/** Pearson's statistic as n (sum of observed² / (row × column) - 1), which also counts the cells that are empty. */
function chiSquare(a: string, b: string, condition: string): string {
  const pairs = `(SELECT ${a}, ${b} FROM @this_model WHERE ${condition}) AS pairs (a, b)`;
  const margins = 'sum(count(*)) OVER (PARTITION BY a) * sum(count(*)) OVER (PARTITION BY b)';
  const cells = `SELECT CAST(count(*) AS numeric(60, 30)) AS n, ${margins} AS margins FROM ${pairs} WHERE a IS NOT NULL AND b IS NOT NULL GROUP BY a, b`;
  return `SELECT ${rounded('sum(n) * (sum(n * n / margins) - 1)')} FROM (${cells}) AS cells`;
}

export const STATISTICAL_AUDITS = {
  mean_in_range: inRange('mean', 'avg'),
  stddev_in_range: inRange('standard deviation', 'stddev'),
  z_score: builtin({ column: phrase, threshold: phrase }, ({ column: { text }, threshold }, tools) => {
    const over = (aggregate: string) => `(SELECT ${aggregate}(${text}) FROM @this_model WHERE ${tools.condition})`;
    const score = `abs((${text}) - ${over('avg')}) / nullif(${over('stddev')}, 0)`;
    return [rows(text, `${score} > (${threshold.text})`, tools)];
  }),
  kl_divergence: builtin(
    { source_column: phrase, target_column: phrase, threshold: phrase },
    ({ source_column: { text: source }, target_column: { text: target }, threshold }, tools) => {
      const value = tools.query(divergence(source, target, tools.condition));
      const bounds = { max: tools.expression(threshold.text), inclusive: true };
      return [[`${source}, ${target}`, { type: 'statistic', measure: 'divergence', value, isQuery: true, bounds }]];
    },
  ),
  chi_square: builtin(
    { column_a: phrase, column_b: phrase, critical_value: phrase, dependent: flag.default(true) },
    ({ column_a: { text: a }, column_b: { text: b }, critical_value, dependent }, tools) => {
      const [value, critical] = [tools.query(chiSquare(a, b, tools.condition)), tools.expression(critical_value.text)];
      const bounds = dependent ? { min: critical, inclusive: false } : { max: critical, inclusive: true };
      return [[`${a}, ${b}`, { type: 'statistic', measure: 'chi-square', value, isQuery: true, bounds }]];
    },
  ),
};
