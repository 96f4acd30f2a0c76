import { required } from '../errors.ts';
import { isFloat, type Reader, type Typed } from '../foreign/dialect.ts';
import type { Total } from '../model/reconciliation.ts';
import { foldIdentifier } from '../sql/names.ts';
import { render, type Bindings, type Template } from '../sql/template.ts';
import { join, sql, verbatim, type Sql } from '../sql/text.ts';
import { stringValue, tokenize } from '../sql/tokens.ts';

/** One of the two sets of rows that a reconciliation compares, on whichever database has it. */
export class Side {
  readonly from: Sql;

  constructor(
    readonly reader: Reader,
    /** A table, or a query in brackets. */
    rows: Sql,
    private readonly names: { readonly alias: string; readonly bindings: Bindings },
    /** How its dates and clock times are meant. */
    readonly clock: { readonly zone: string; readonly format: string },
  ) {
    this.from = sql`FROM ${rows} AS ${reader.dialect.identifier(names.alias)}`;
  }

  /** Expressions are written for PostgreSQL, whose quotes mean other things to MySQL. */
  expression(template: Template): Sql {
    const text = render(template, this.names.bindings);
    const { dialect } = this.reader;
    if (dialect.name === 'postgres') return sql`(${text})`;
    const words = tokenize({ ...template, text }).map((token, i, tokens) => {
      const gap = token.start > (tokens[i - 1]?.end ?? 0) ? ' ' : '';
      if (token.type === 'quoted') return gap + dialect.identifier(foldIdentifier(token.text));
      return gap + (token.type === 'string' ? dialect.literal(stringValue(token)) : token.text);
    });
    return sql`(${verbatim(words.join(''))})`;
  }

  /** Asks the server for the types. */
  async values(templates: readonly Template[]): Promise<Typed[]> {
    if (templates.length === 0) return [];
    const values = templates.map((template) => this.expression(template));
    const types = await this.reader.describe(sql`SELECT ${join(values)} ${this.from}`);
    return values.map((value, i) => ({ ...required(types[i], 'type'), sql: value }));
  }

  /** A sum of floats depends on the order of its rows, so they are added as decimals. */
  async totals(totals: readonly Total[]): Promise<Typed[]> {
    return (await this.values(totals.map(({ value }) => value))).map((total, i) => {
      const summand = totals[i]?.summand;
      if (!summand || !isFloat(total.family)) return total;
      const exact = this.reader.dialect.decimal(this.expression(summand));
      return { sql: sql`sum(${exact})`, family: 'number', base: 'numeric' };
    });
  }
}
