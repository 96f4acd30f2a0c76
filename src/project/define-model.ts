import { fail, type Problems } from '../errors.ts';
import { templatesOfTest } from '../model/check.ts';
import { queryColumns, type Definition } from '../model/definition.ts';
import { countsRepeats, isIncremental, type Kind } from '../model/kind.ts';
import type { BoundStatement } from '../sql/bind.ts';
import { Phrase } from '../sql/phrase.ts';
import { modelsIn } from '../sql/template.ts';
import { columnsBoundByStart } from '../sql/time-bounds.ts';
import { placeOfIndex } from '../sql/tokens.ts';
import { as } from '../sql/tree.ts';
import { UTC } from '../time/zone.ts';
import type { Audit } from './audit-file.ts';
import { readChecks } from './checks.ts';
import type { Config } from './config.ts';
import { embeddedIn, isEmbedded, refuseUnembeddable, type Embedded } from './embedded.ts';
import { readKind } from './kinds.ts';
import type { MacroLibrary, MacroScope } from './macros/scope.ts';
import { withContract } from './model-contract.ts';
import type { ModelFile } from './model-file.ts';
import { metadataOf } from './model-header.ts';
import { refuseLocalClocks, scheduleOf } from './model-schedule.ts';
import { isQuery, readStatements, refuseRangeMacros, type SqlScope } from './statements.ts';

export interface ProjectScope {
  readonly config: Config;
  readonly modelNames: ReadonlySet<string>;
  readonly audits: ReadonlyMap<string, Audit>;
  readonly library?: MacroLibrary;
  /** These two may throw `Pending`. */
  readonly embedded?: (name: string) => Embedded | undefined;
  readonly columnsOf?: MacroScope['columnsOf'];
  readonly problems: Problems;
  /** The query's `@runtime_stage`. Default: evaluating. */
  readonly stage?: string;
}

/** Reports all of a model's problems, and gives its definition if enough of it could be read. */
export function defineModel(model: ModelFile, project: ProjectScope): Definition | undefined {
  const { config, problems } = project;
  const { source, header, entries, name = 'unnamed.model' } = model;
  const [schema = 'unnamed', table = 'model'] = header?.name.slice(-2) ?? [];
  // It is defined as a view would be, and then never deployed.
  const isSubquery = isEmbedded(model);
  const { kind: writtenKind, partitioned_by: partitionedBy } = entries;
  const kind: Kind | undefined =
    writtenKind && !isSubquery
      ? problems.attempt(() => readKind(writtenKind, source.file, config, problems, partitionedBy))
      : { name: 'VIEW' };

  const locals: MacroScope['locals'] = new Map();
  const embeds = new Set<Embedded>();
  const subqueryOf = (other: string) => {
    const found = project.embedded?.(other);
    if (found) embeds.add(found);
    return found;
  };
  const scopeAt = (stage: string): SqlScope => ({
    variables: new Map([
      ...config.variables,
      ['gateway', config.gateway],
      ['model_kind_name', isSubquery ? 'EMBEDDED' : kind?.name],
      ['runtime_stage', stage],
    ]),
    locals,
    blueprint: model.blueprint,
    library: project.library,
    columnsOf: project.columnsOf,
    subqueryOf: project.embedded && subqueryOf,
    thisModel: { name, schema, table },
    isModel: (other) => project.modelNames.has(other),
  });
  const fromDefaults = (key: 'audits' | 'pre_statements' | 'post_statements' | 'on_virtual_update') =>
    problems.each(isSubquery ? [] : config.model_defaults[key].entries(), ([i, text]) =>
      Phrase.of({ ...config.placeOf(['model_defaults', key, i]), text }),
    );
  const [evaluating, auditing] = [scopeAt(project.stage ?? 'evaluating'), scopeAt('auditing')];
  const read = (phrases: readonly Phrase[], scope = evaluating) =>
    problems.each(phrases, (phrase) => readStatements(phrase, scope));
  const readDefaults = (key: Parameters<typeof fromDefaults>[0], scope?: SqlScope) =>
    read(
      fromDefaults(key).flatMap((phrase) => phrase.statements()),
      scope,
    ).flat();

  const written = read(model.statements);
  const audits =
    model.audits.length > 0
      ? new Map([...project.audits, ...model.audits.map((audit) => [audit.name, audit] as const)])
      : project.audits;
  const calls = [...fromDefaults('audits'), ...(entries.audits?.items() ?? [])];
  const checks = problems.each(calls, (call) => readChecks(call, audits, auditing, problems)).flat();
  if (!header || !kind || written.length < model.statements.length) return undefined;

  const { before, query, after } = splitAtQuery(model, kind, written.flat());
  const pre = [...readDefaults('pre_statements'), ...before];
  const post = [...readDefaults('post_statements'), ...after];
  const statements = [...pre, ...(query ? [query] : []), ...post];
  const hasOnSwitch = model.onVirtualUpdate.length + config.model_defaults.on_virtual_update.length > 0;
  const promoting = hasOnSwitch ? { ...scopeAt('promoting'), namesViews: true } : evaluating;
  const onSwitch = [...readDefaults('on_virtual_update', promoting), ...read(model.onVirtualUpdate, promoting).flat()];
  refuseRangeMacros(onSwitch, 'ON_VIRTUAL_UPDATE', problems);
  if (isSubquery) refuseUnembeddable(model, [...pre, ...post, ...onSwitch], query, problems);
  const schedule = scheduleOf(header, model, problems);
  if (isIncremental(kind)) refuseLocalClocks(statements, schedule, problems);
  else if (!isSubquery)
    refuseRangeMacros(statements, `a ${kind.name} model`, problems, 'kind INCREMENTAL_BY_TIME_RANGE, or ');
  const settings = new Map([...Object.entries(config.model_defaults.session_properties), ...header.session_properties]);
  if (schedule.zone !== UTC && [...settings.keys()].some((key) => key.toLowerCase() === 'timezone')) {
    problems.add(
      entries.session_properties ?? entries.time_zone ?? model.start,
      'time_zone sets the time zone of the session too',
      'Remove timezone from session_properties.',
    );
  }
  if (query && modelsIn(query.template).includes(name) && !isIncremental(kind)) {
    problems.add(query.template, `${name} reads itself, which a ${kind.name} model cannot`, 'Use an incremental kind.');
  }
  if (schedule.allowsPartials && countsRepeats(kind)) {
    const place = entries.allow_partials ?? model.start;
    problems.add(place, `${name} would add the rows of a partial interval twice`, 'Give it allow_partials false.');
  }

  const others = (names: readonly string[]) => [...new Set(names)].filter((other) => other !== name).sort();
  const sieving = checks.filter(({ sieve }) => sieve);
  if (kind.name === 'VIEW' && sieving[0])
    problems.add(sieving[0], `${name} is a view, which has no rows to quarantine`, 'Make it FULL or incremental.');
  if ('invalidatesHardDeletes' in kind && kind.invalidatesHardDeletes && sieving[0])
    problems.add(
      sieving[0],
      'with invalidate_hard_deletes, a quarantined row would count as deleted',
      'Let the audit block or warn.',
    );
  for (const audit of model.audits.filter(({ standalone }) => standalone))
    problems.add(audit, 'a standalone audit belongs to no model', 'Move it to a file in audits/.');
  const readBySieves = sieving.flatMap(({ test }) => templatesOfTest(test).flatMap(modelsIn));
  const parents = others([
    ...readBySieves,
    ...statements.flatMap(({ template }) => modelsIn(template)),
    ...header.depends_on.filter(evaluating.isModel).flatMap((other) => subqueryOf(other)?.definition.parents ?? other),
    ...[...embeds].flatMap(({ dependsOn }) => dependsOn),
  ]);
  const readByChecks = checks.flatMap(({ test }) => templatesOfTest(test).flatMap(modelsIn));
  const readElsewhere = new Set([...readBySieves, ...[...pre, ...post].flatMap(({ template }) => modelsIn(template))]);
  const bounds = query && kind.name === 'INCREMENTAL_BY_TIME_RANGE' ? Object.entries(columnsBoundByStart(query)) : [];
  const definition: Definition = {
    name,
    schema,
    table,
    file: source.file,
    line: model.start.line,
    text: source.text,
    kind,
    schedule,
    query: query?.template,
    preStatements: pre.map(({ template }) => template),
    postStatements: post.map(({ template }) => template),
    onVirtualUpdate: onSwitch.length > 0 ? onSwitch.map(({ template }) => template) : undefined,
    embeds: embeddedIn(embeds),
    settings: [...settings].sort(),
    declaredColumns: header.columns && queryColumns({ kind }, header.columns),
    stamp: header.stamp,
    checks,
    metadata: metadataOf(header, model.leadingComment),
    lines: Object.fromEntries(
      Object.entries(entries).flatMap(([key, { file, line }]) => (file === source.file ? [[key, line]] : [])),
    ),
    parents,
    dependencies: others([...parents, ...readByChecks]),
    sources: sourcesOf(statements),
    boundByStart: Object.fromEntries(bounds.filter(([parent]) => !readElsewhere.has(parent))),
  };
  return withContract(definition, model, auditing, problems);
}

function splitAtQuery({ start }: ModelFile, kind: Kind, statements: readonly BoundStatement[]) {
  const [query, second] = statements.filter(isQuery);
  if (kind.name === 'SEED') {
    if (query) fail(query.template, 'a SEED model has no query', 'Remove it, or change the kind.');
    return { before: [], query, after: statements };
  }
  if (!query) fail(start, 'this model has no query', 'Follow the header with a SELECT.');
  if (second) {
    fail(
      second.template,
      'a model has only one query',
      'To call a function before or after it, write DO $$ BEGIN PERFORM f(); END $$;',
    );
  }
  const position = statements.indexOf(query);
  return { before: statements.slice(0, position), query, after: statements.slice(position + 1) };
}

/** Tables that the model's own statements create are not sources. */
function sourcesOf(statements: readonly BoundStatement[]): Definition['sources'] {
  const isScratch = new Set(
    statements.flatMap(({ tree, references }) => {
      const made =
        as(tree, 'CreateStmt')?.relation ?? as(tree, 'CreateTableAsStmt')?.into?.rel ?? as(tree, 'ViewStmt')?.view;
      return references.filter(({ node }) => node === made).map(({ name }) => name);
    }),
  );
  const sources = new Map<string, Definition['sources'][number]>();
  for (const { template, references } of statements) {
    for (const { name, isModel, isRead, index } of references) {
      if (isRead && !isModel && !isScratch.has(name) && !sources.has(name))
        sources.set(name, { name, ...placeOfIndex(template, index) });
    }
  }
  return [...sources.values()];
}
