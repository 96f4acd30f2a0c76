/** Text that is safe to send as SQL. Anything else gets in through `identifier` or `literal`. */
export type Sql = string & { readonly brand: 'Sql' };

export function sql(parts: TemplateStringsArray, ...values: readonly (Sql | number)[]): Sql {
  return parts.reduce((text, part, i) => `${text}${values[i - 1] ?? ''}${part}`) as Sql;
}

/** For text that already is SQL: the user's own, or PostgreSQL's. */
export function verbatim(text: string): Sql {
  return text as Sql;
}

export function identifier(...path: readonly string[]): Sql {
  return path.map((name) => `"${name.replaceAll('"', '""')}"`).join('.') as Sql;
}

/** Always on one line, so that it moves no error's line number. */
export function literal(value: string): Sql {
  const quoted = `'${value.replaceAll("'", "''")}'`;
  if (!/[\\\n]/.test(value)) return quoted as Sql;
  return `E${quoted.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}` as Sql;
}

export function literalOrNull(value: string | null | undefined): Sql {
  return typeof value === 'string' ? literal(value) : sql`NULL`;
}

export function join(items: readonly Sql[], separator: ', ' | ' AND ' | ' OR ' | ' UNION ALL ' | ';\n' = ', '): Sql {
  return items.join(separator) as Sql;
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
