import { hash } from 'node:crypto';

/** Numbers in [0, 1) that depend on the seed alone. */
export function randomFrom(seed) {
  let count = 0;
  return () => parseInt(hash('md5', `${seed}/${count++}`).slice(0, 8), 16) / 2 ** 32;
}

export const pickWith = (random, options) => options[Math.floor(random() * options.length)];

/** Named choices. Changing one leaves the rest, so a query made from them gets a small edit. */
export class Genes {
  used = new Set();

  constructor(seed, edits = {}) {
    Object.assign(this, { seed, edits });
  }

  pick(key, options) {
    this.used.add(key);
    const first = Math.floor(randomFrom(`${this.seed}/${key}`)() * options.length);
    const shift = key in this.edits ? 1 + Math.floor(this.edits[key] * (options.length - 1)) : 0;
    return options[(first + shift) % options.length];
  }

  edited(random, count = 1) {
    const edits = Array.from({ length: count }, () => [pickWith(random, [...this.used]), random()]);
    return new Genes(this.seed, { ...this.edits, ...Object.fromEntries(edits) });
  }
}

/**
 * A query over the given tables, as { sql, columns }. Every relation has integer columns a and b, perhaps c and d,
 * and an id that sorts its rows, so that limits and windows have one right answer without reading other columns.
 */
export function randomQuery(genes, path, tables, depth) {
  const pick = (key, options) => genes.pick(`${path}.${key}`, options);
  const input = (side) => {
    if (depth === 0 || pick(`${side}.nested`, [true, false, false])) {
      const { name, columns } = pick(`${side}.table`, tables);
      return { sql: name, columns };
    }
    const { sql, columns } = randomQuery(genes, `${path}.${side}`, tables, depth - 1);
    return { sql: pick(`${side}.cte`, [true, false]) ? `(WITH w AS (${sql}) TABLE w)` : `(${sql})`, columns };
  };
  const [l, r] = [input('l'), once(() => input('r'))];
  const column = (key, { columns } = l) => {
    const name = pick(key, ['a', 'b', 'c', 'd']);
    return columns.includes(name) ? name : 'b';
  };
  const number = (key) => pick(key, [1, 2, 3]);
  const value = (key) => {
    const [x, y] = [() => `l.${column(`${key}.x`)}`, () => `l.${column(`${key}.y`)}`];
    const other = () => `r.${column(`${key}.z`, r())}`;
    const plain = [x, x, x, () => `(${x()} + ${y()} * ${number(`${key}.n`)}) % 5`];
    return pick(key, [
      ...plain,
      ...plain,
      () => `${number(`${key}.n`)}`,
      () => `CASE WHEN ${x()} > 1 THEN ${y()} END`,
      () => `abs(hashtext(${pick(`${key}.row`, ['to_jsonb(l)', 'l.to_jsonb', 'l', 'ROW(l.*)'])}::text) % 5)`,
      () => `(SELECT max(${other()}) FROM ${r().sql} r WHERE r.id % 5 = ${x()})`,
      () => `(SELECT count(*)::int % 5 FROM (SELECT a AS k FROM ${r().sql} r) r WHERE k < ${column(`${key}.x`)})`,
      () => `(sum(${x()}) OVER (PARTITION BY ${y()}))::int % 5`,
    ])();
  };
  /** A select list, in which some columns come and go and the order varies. */
  const select = (id, valueOf, from) => {
    const names = ['a', 'b', ...['c', 'd'].filter((name) => pick(`has.${name}`, [true, true, false]))];
    const turn = pick('turn', [0, 0, 1, 2]);
    const columns = [...names.slice(turn), ...names.slice(0, turn), 'id'];
    const list = columns.map((name) => `${name === 'id' ? id : valueOf(name)} AS ${name}`).join(', ');
    return { sql: `SELECT ${list} ${from}`, columns };
  };
  const project = (rest) => select('l.id', value, `FROM ${l.sql} l ${rest}`);
  const numbered = (order) => `(row_number() OVER (ORDER BY ${order}))::int`;
  const eitherSide = (name) => (pick(`${name}.side`, [true, false]) ? `l.${column(name)}` : `r.${column(name, r())}`);
  const three = (side, relation) =>
    `SELECT ${['x', 'y', 'z'].map((name) => `${column(`${side}.${name}`, relation)} AS ${name}`).join(', ')} FROM ${relation.sql} s`;
  // Without `+ 0`, PostgreSQL 15 may take rolled-up rows to be sorted already.
  const onlyX = (inner) => select(numbered('x + 0'), (name) => `x + ${number(name)}`, `FROM (${inner}) u`);
  const aggregate = (name) => `${pick(`${name}.f`, ['sum', 'min', 'count'])}(l.${column(name)})::int % 5`;
  const joinType = () => pick('join', ['JOIN', 'LEFT JOIN']);

  return pick('form', [
    () => project(''),
    () => project(`WHERE ${column('where')} ${pick('test', ['<', '<>', '>='])} ${number('bound')}`),
    () =>
      project(
        `WHERE ${pick('not', ['', 'NOT'])} EXISTS (SELECT * FROM ${r().sql} r WHERE r.id = l.${column('x')} + ${column('y', r())})`,
      ),
    () => project(`WHERE l.id % 7 IN (SELECT ${column('y', r())} FROM ${r().sql} r WHERE id < 5)`),
    () => project(`ORDER BY ${pick('key', ['1', '2', 'a', 'b', 'l.a', 'l.b', 'b + 0'])}, l.id LIMIT 5`),
    () => ({ sql: `SELECT ${pick('star', ['*', 'l.*'])} FROM ${l.sql} l`, columns: l.columns }),
    () => select('l.id', (name) => pick(name, ['p', 'q']), `FROM ${l.sql} l (p, q)`),
    () =>
      select(
        numbered('l.id, r.id'),
        eitherSide,
        `FROM ${l.sql} l ${joinType()} ${r().sql} r ON l.${column('x')} = r.${column('y', r())} AND r.id < 5`,
      ),
    () =>
      select(
        numbered('l.id, r.id'),
        eitherSide,
        `FROM ${l.sql} l ${joinType()} ${r().sql} r USING (id, ${pick('using', ['a', 'b'])})`,
      ),
    () =>
      select(
        'id',
        (name) => pick(name, ['a', 'b']),
        `FROM ${l.sql} l NATURAL JOIN (SELECT id, ${column('y', r())} AS ${pick('as', ['a', 'c', 'd', 'e'])} FROM ${r().sql} r) r`,
      ),
    () =>
      select(
        'l.id',
        (name) => pick(name, ['l.a', 'v']),
        `FROM ${l.sql} l, LATERAL (SELECT ${column('x')} + 1 AS v WHERE ${column('y')} < 3) s`,
      ),
    () =>
      select(
        numbered('l.id, v'),
        (name) => pick(name, ['l.a', 'v']),
        `FROM ${l.sql} l, ${pick('f', [`generate_series(3, ${column('x')}) v`, `unnest(ARRAY[${column('x')}]) u (v)`])}`,
      ),
    () =>
      select(
        'min(id)',
        aggregate,
        `FROM ${l.sql} l GROUP BY ${column('x')} ${pick('having', ['', `HAVING sum(${column('y')}) > 3`])}`,
      ),
    () =>
      onlyX(
        `SELECT ${column('x')} AS k, sum(${column('y')})::int AS x FROM ${l.sql} l GROUP BY ${pick('by', ['1', 'k', 'ROLLUP (k)', 'CUBE (1, l.a)'])}`,
      ),
    () =>
      onlyX(
        `SELECT ${pick('which', ['p', 'q'])} AS x FROM (SELECT a AS p, a AS q FROM ${l.sql} l) s GROUP BY ROLLUP (p, q)`,
      ),
    () =>
      onlyX(
        `SELECT 1 AS x, ${pick('extra', ['2', 'count(*)', 'generate_series(1, 2)', 'count(*) OVER ()'])} AS y FROM ${l.sql} l`,
      ),
    () => onlyX(`SELECT 1 AS x, (SELECT max(${pick('of', ['l.a', '1'])})) AS y FROM ${l.sql} l`),
    () => onlyX(`SELECT a AS x, generate_series(2, ${column('x')}) AS y FROM ${l.sql} l WHERE id < 9`),
    () => onlyX(`SELECT id AS x FROM ${l.sql} l ORDER BY ${column('x')}, id LIMIT 4`),
    () => onlyX(three('l', l).replace('SELECT', 'SELECT DISTINCT')),
    () => onlyX(`${three('l', l)} ${pick('op', ['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT ALL'])} ${three('r', r())}`),
    () =>
      onlyX(
        `SELECT DISTINCT ON (${pick('on', ['1', 'k'])}) ${column('x')} AS k, ${column('y')} AS x FROM ${l.sql} l ORDER BY k, ${column('z')}, id`,
      ),
    () =>
      select(
        'id',
        (name) => `(${pick(`${name}.f`, ['rank()', 'count(*)'])} OVER ${pick(name, ['w', '(v ORDER BY id)'])})::int`,
        `FROM ${l.sql} l WINDOW v AS (PARTITION BY ${column('x')}), w AS (v ORDER BY ${column('y')})`,
      ),
    () =>
      onlyX(`WITH RECURSIVE t (x, y, z, n) AS (SELECT ${['x', 'y', 'z'].map((key) => column(key)).join(', ')}, 0 FROM ${l.sql} l WHERE id < 5
             UNION ALL SELECT ${pick('next', ['y, z, x', 'z, x, y', 'y, y, z'])}, n + 1 FROM t WHERE n < 2) TABLE t`),
    () =>
      select(
        'id',
        (name) => pick(name, ['l.a', 'v.p', 'v.q']),
        `FROM ${l.sql} l JOIN (VALUES (0, ${number('p')}, 1), (1, 4, ${number('q')})) v (k, p, q) ON k = id % 2`,
      ),
  ])();
}

function once(make) {
  let made;
  return () => (made ??= make());
}

/** A SELECT of twelve rows, whose values follow from each column's number. */
export function baseRows(columns) {
  const list = Object.entries(columns).map(([name, salt]) =>
    name === 'id' ? 'id' : `nullif(abs(hashtext(id || '/${salt}') % 6), 5) AS ${name}`,
  );
  return `SELECT ${list.join(', ')} FROM generate_series(1, 12) AS id`;
}
