// Names from other engines' SQL, each with what PostgreSQL has for it.

const table = (entries: Record<string, string>): ReadonlyMap<string, string> =>
  new Map(Object.entries(entries).flatMap(([names, form]) => names.split(' ').map((name) => [name, form] as const)));

export const FOREIGN_TYPES = table({
  'double float64': 'DOUBLE PRECISION',
  'string nvarchar varchar2': 'TEXT',
  'int64 long uinteger': 'BIGINT',
  'int32 mediumint': 'INTEGER',
  'tinyint byte short': 'SMALLINT',
  'number bignumeric hugeint ubigint': 'NUMERIC',
  'datetime datetime2 timestamp_ntz timestampntz': 'TIMESTAMP',
  'timestamp_tz timestamp_ltz': 'TIMESTAMPTZ',
  'bytes blob binary varbinary': 'BYTEA',
  'variant struct map': 'JSONB',
});

export const FOREIGN_FUNCTIONS = table({
  'ifnull nvl isnull': 'COALESCE(a, b)',
  'if iff iif': 'CASE WHEN test THEN a ELSE b END',
  'count_if countif': 'count(*) FILTER (WHERE test)',
  'dateadd timestampadd': "day + INTERVAL '1 day'",
  'datediff date_diff timestampdiff': 'later::date - earlier::date, or extract(epoch FROM later - earlier)',
  'strftime date_format format_date': "to_char(day, 'YYYY-MM-DD')",
  'strptime parse_date': "to_date(text, 'YYYY-MM-DD')",
  'year month day hour': 'extract(year FROM day), and the like',
  'getdate sysdate today': 'now() or current_date',
  len: 'length(text)',
  'listagg group_concat': "string_agg(text, ',')",
  'collect_list list': 'array_agg(value)',
  'explode flatten': 'unnest(list)',
  median: 'percentile_cont(0.5) WITHIN GROUP (ORDER BY value)',
  'arg_max max_by': '(array_agg(value ORDER BY key DESC))[1]',
  'safe_divide div0': 'a / NULLIF(b, 0)',
  'try_cast safe_cast': 'CAST(value AS type), under a CASE that tests the value',
  regexp_extract: 'substring(text FROM pattern)',
  rand: 'random()',
  'uuid generate_uuid': 'gen_random_uuid()',
});
