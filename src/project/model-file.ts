import { fail, type Problems } from '../errors.ts';
import { displayName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { identifier, literal } from '../sql/text.ts';
import type { Fragment } from '../sql/tokens.ts';
import { readAudits, type Audit } from './audit-file.ts';
import type { Config } from './config.ts';
import { nameOf, readCall, readEntries, validateEntries, type Entries } from './header.ts';
import { expandValue } from './macros.ts';
import { ModelHeader } from './model-header.ts';
import { statementsIn } from './statements.ts';

/** A model's file, cut into its parts. Its SQL can be read only once the names of all models are known. */
export interface ModelFile {
  readonly source: Fragment;
  readonly start: Phrase;
  readonly entries: Entries;
  /** Absent if the header is beyond repair. */
  readonly header?: ModelHeader;
  readonly name?: string;
  readonly leadingComment?: string;
  readonly statements: readonly Phrase[];
  readonly audits: readonly Audit[];
}

const DEFAULTED_KEYS = [
  'dialect',
  'cron',
  'cron_tz',
  'time_zone',
  'start',
  'owner',
  'interval_unit',
  'allow_partials',
  'enabled',
] as const;

/** The header entries that `model_defaults` gives every model. */
export function defaultEntries(config: Config): Entries {
  const defaults = config.model_defaults;
  const { kind } = defaults;
  const values = DEFAULTED_KEYS.map((key) => [key, defaults[key]] as const);
  const texts = [...values.map(([key, value]) => [key, value && literal(value)] as const), ['kind', kind] as const];
  return Object.fromEntries(
    texts.flatMap(([key, text]) =>
      text ? [[key, Phrase.of({ ...config.placeOf(['model_defaults', key]), text })]] : [],
    ),
  );
}

export function readModelFile(
  source: Fragment,
  defaults: Entries,
  config: Config,
  problems: Problems,
): ModelFile | undefined {
  const [start, ...rest] = statementsIn(source);
  if (!start) return undefined;
  if (start.keyword !== 'model') {
    fail(start, 'a model file begins with MODEL (…);', 'Add a header such as MODEL (name schema.table, kind VIEW);');
  }
  const virtualUpdate = rest.find(({ keyword }) => keyword === 'on_virtual_update_begin');
  if (virtualUpdate)
    fail(virtualUpdate, 'ON_VIRTUAL_UPDATE is not supported', 'Use the grants key for privileges on the view.');
  const afterHeader = start.slice(start.endOfGroup(1));
  if (!afterHeader.isEmpty) fail(afterHeader, 'expected a semicolon after MODEL (…)', 'End the header with );');

  const entries: Entries = { ...defaults, ...readEntries(readCall(start).body, problems, ModelHeader.shape) };
  // Before its variables are reported as unknown macros.
  if (entries.blueprints) fail(entries.blueprints, 'blueprints are not supported', 'Write a file for each model.');
  const variables = new Map([['gateway', config.gateway], ...config.variables]);
  for (const [key, value] of Object.entries(entries)) {
    // An audit's arguments are SQL, expanded with the audit.
    if (key !== 'audits') entries[key] = expandValue(value, { variables });
  }
  if (config.model_naming.infer_names && !('name' in entries)) entries.name = nameFromPath(start);

  const header = validateEntries(ModelHeader, entries, { problems, subject: 'MODEL', place: start });
  const nameParts = header?.name ?? (entries.name && nameOf(entries.name));
  const { audits, others } = readAudits(rest, problems);
  return {
    source,
    start,
    entries,
    header,
    name: nameParts && displayName(...nameParts.slice(-2)),
    leadingComment: commentText(source.text.slice(0, start.tokens[0]?.start)),
    statements: others,
    audits,
  };
}

function nameFromPath({ file, line }: Phrase): Phrase {
  const parts = file
    .replace(/\.sql$/i, '')
    .toLowerCase()
    .split('/')
    .slice(1)
    .slice(-2);
  return Phrase.of({ file, line, text: identifier(...parts) });
}

function commentText(comments: string): string | undefined {
  const lines = comments.split('\n').map((line) => line.replace(/^\s*(--+|\/\*+|\*(?!\/))|\*+\/\s*$/g, '').trim());
  return lines.join('\n').trim() || undefined;
}
