import type { Place, Problems } from '../errors.ts';
import type { Phrase } from '../sql/phrase.ts';
import type { Fragment } from '../sql/tokens.ts';
import * as header from './header.ts';
import { dialect } from './model-header.ts';
import { statementsIn } from './statements.ts';
import { harmless, keyed } from './validate.ts';

/** A query of the user's that finds bad rows. */
export interface Audit extends Place {
  readonly name: string;
  readonly blocking: boolean;
  readonly skip: boolean;
  readonly defaults: header.Entries;
  readonly query: Phrase;
  /** Present if it belongs to no model: the keys that it shares with a model's header. */
  readonly standalone?: header.Entries;
}

const STANDALONE_KEYS = ['cron', 'cron_tz', 'interval_unit', 'start', 'end', 'owner', 'tags', 'stamp', 'depends_on'];

const AuditHeader = keyed({
  name: header.lowerText,
  dialect,
  blocking: header.flag.optional(),
  skip: header.flag.default(false),
  defaults: header.phrase.optional(),
  standalone: header.flag.default(false),
  ...Object.fromEntries(STANDALONE_KEYS.map((key) => [key, harmless])),
  description: harmless,
  formatting: harmless,
});

/** Picks out each `AUDIT (…);` with the query after it. */
export function readAudits(statements: readonly Phrase[], problems: Problems): { audits: Audit[]; others: Phrase[] } {
  const isHeader = (statement: Phrase | undefined) => statement?.keyword === 'audit';
  const audits = problems.each(statements.entries(), ([i, start]): Audit | undefined => {
    if (!isHeader(start)) return undefined;
    const entries = header.readEntries(header.readCall(start).body, problems, AuditHeader.shape);
    const audit = header.validateEntries(AuditHeader, entries, { problems, subject: 'AUDIT', place: start });
    const query = statements[i + 1];
    if (!query || isHeader(query)) {
      problems.add(start, 'this audit has no query', 'Follow it with a SELECT that finds the bad rows.');
      return undefined;
    }
    const defaults = header.readEntries(audit?.defaults?.inside() ?? audit?.defaults, problems);
    if (!audit) return undefined;
    const { name, skip, standalone, blocking = !standalone } = audit;
    const shared = Object.entries(entries).filter(([key]) => STANDALONE_KEYS.includes(key));
    for (const [key, value] of standalone ? [] : shared)
      problems.add(value, `only a standalone audit has ${key}`, 'Remove it, or add standalone true.');
    const place = { file: start.file, line: start.line };
    return {
      ...place,
      name,
      blocking,
      skip,
      defaults,
      query,
      ...(standalone && { standalone: Object.fromEntries(shared) }),
    };
  });
  return { audits, others: statements.filter((statement, i) => !isHeader(statement) && !isHeader(statements[i - 1])) };
}

export function readAuditFile(source: Fragment, problems: Problems): Audit[] {
  const { audits, others } = readAudits(statementsIn(source), problems);
  for (const stray of others)
    problems.add(stray, 'this statement belongs to no audit', 'Put AUDIT (name …); before it.');
  return audits;
}
