import { fail, type Problems } from '../errors.ts';
import { displayName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { identifier, literal } from '../sql/text.ts';
import type { Fragment } from '../sql/tokens.ts';
import { readAudits, type Audit } from './audit-file.ts';
import type { Config } from './config.ts';
import { nameOf, readCall, readEntries, validateEntries, type Entries } from './header.ts';
import { expandValue } from './macros.ts';
import { readBlueprints } from './macros/blueprints.ts';
import type { MacroLibrary } from './macros/scope.ts';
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
  readonly onVirtualUpdate: readonly Phrase[];
  readonly audits: readonly Audit[];
  readonly blueprint?: ReadonlyMap<string, Phrase>;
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

/** Gives one model for each of the file's blueprints, or else the one. */
export function readModelFile(
  source: Fragment,
  defaults: Entries,
  config: Config,
  problems: Problems,
  library?: MacroLibrary,
): ModelFile[] {
  const [start, ...rest] = statementsIn(source);
  if (!start) return [];
  if (start.keyword !== 'model') {
    fail(start, 'a model file begins with MODEL (…);', 'Add a header such as MODEL (name schema.table, kind VIEW);');
  }
  const afterHeader = start.slice(start.endOfGroup(1));
  if (!afterHeader.isEmpty) fail(afterHeader, 'expected a semicolon after MODEL (…)', 'End the header with );');

  const { blueprints, ...written } = readEntries(readCall(start).body, problems, HEADER_KEYS);
  const scope = { variables: new Map([['gateway', config.gateway], ...config.variables]), library };
  const { inside: onVirtualUpdate, outside } = splitVirtualUpdate(rest);
  const { audits, others: statements } = readAudits(outside, problems);
  const leadingComment = commentText(source.text.slice(0, start.tokens[0]?.start));

  return (blueprints ? readBlueprints(blueprints, scope) : [undefined]).map((blueprint) => {
    const entries: Entries = { ...defaults, ...written };
    for (const [key, value] of Object.entries(entries)) {
      // An audit's arguments are SQL, expanded with the audit.
      if (key !== 'audits') entries[key] = expandValue(value, { ...scope, blueprint });
    }
    if (config.model_naming.infer_names && !('name' in entries)) entries.name = nameFromPath(start);
    const given = Object.fromEntries(Object.entries(entries).filter(([, value]) => !value.isEmpty));
    const header = validateEntries(ModelHeader, given, { problems, subject: 'MODEL', place: start });
    const nameParts = header?.name ?? (given.name && nameOf(given.name));
    const name = nameParts && displayName(...nameParts.slice(-2));
    return {
      source,
      start,
      entries: given,
      header,
      name,
      leadingComment,
      statements,
      onVirtualUpdate,
      audits,
      blueprint,
    };
  });
}

const HEADER_KEYS = { ...ModelHeader.shape, blueprints: true };

function splitVirtualUpdate(statements: readonly Phrase[]): { inside: Phrase[]; outside: Phrase[] } {
  const [inside, outside]: [Phrase[], Phrase[]] = [[], []];
  let begin: Phrase | undefined;
  for (const statement of statements) {
    const mark = /^on_virtual_update_(begin|end)$/.exec(statement.keyword ?? '')?.[1];
    if (!mark) (begin ? inside : outside).push(statement);
    else if (statement.tokens.length > 1) fail(statement, `expected a semicolon after ${statement.slice(0, 1).text}`);
    else if ((mark === 'end') === (begin === undefined))
      fail(statement, `${statement.text} is out of place`, BLOCK_FORM);
    else begin = mark === 'begin' ? statement : undefined;
  }
  return begin ? fail(begin, 'this block is never closed', BLOCK_FORM) : { inside, outside };
}

const BLOCK_FORM = 'Put the statements between ON_VIRTUAL_UPDATE_BEGIN; and ON_VIRTUAL_UPDATE_END;';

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
