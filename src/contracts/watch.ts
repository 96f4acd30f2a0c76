import { hasSla, type Sla } from '../model/contract.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { notify } from '../notify/outbox.ts';
import type { CheckResult } from '../quality/result.ts';
import { splitName } from '../sql/names.ts';
import { identifier, sql } from '../sql/text.ts';
import { recordEvidence } from '../state/evidence.ts';
import { readLedgers } from '../state/ledgers.ts';
import { forgetSlas, noteSlas, type SlaTerm } from '../state/sla.ts';
import { UTC } from '../time/zone.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import type { Database } from '../warehouse/database.ts';
import { hasCode, isTransient, LOCK_NOT_AVAILABLE, SqlError } from '../warehouse/errors.ts';
import { physical } from '../warehouse/relations.ts';
import { listSome, plural } from '../words.ts';
import { sourceContractsIn } from './columns.ts';
import { judgeCompleteness } from './completeness.ts';
import { filledUntil, judgeFreshness, newestValue } from './freshness.ts';
import type { Finding, Look } from './look.ts';

export interface SlaResult extends Omit<Finding, 'sample' | 'query'> {
  /** A model or a source. */
  readonly name: string;
  readonly isSource: boolean;
  readonly term: SlaTerm;
  /** PostgreSQL's words, if it could not be measured. That is a breach. */
  readonly error?: string;
}

export interface Subject {
  readonly name: string;
  readonly sla: Sla;
  /** A source has none. */
  readonly model?: Model;
}

export function subjectsOf({ models }: Graph): Subject[] {
  const sources = sourceContractsIn(models.map(({ definition }) => definition));
  return [
    ...sources.map(({ name, contract }) => ({ name, sla: contract })),
    ...models.map((model) => ({ name: model.name, sla: model.definition.contract ?? {}, model })),
  ].filter(({ sla }) => hasSla(sla));
}

function termsOf({ name, sla: { freshness, completeness }, model }: Subject) {
  const terms: [SlaTerm, (look: Look) => Promise<Finding>][] = [];
  if (freshness) {
    const table = model ? physical(model.version.relation) : identifier(...(splitName(name) ?? [name]));
    const newest = (look: Look) =>
      freshness.column === undefined
        ? model && filledUntil(look, model)
        : newestValue(look, table, freshness.column, model?.definition.schedule.zone ?? UTC);
    terms.push([
      'freshness',
      async (look) => {
        const time = await newest(look);
        return judgeFreshness(freshness, time === undefined ? time : look.now - time);
      },
    ]);
  }
  if (completeness && model) terms.push(['completeness', (look) => judgeCompleteness(look, model, completeness)]);
  return terms;
}

/** Each in a transaction of its own, so that one table that is gone or locked does not hide the others. */
export async function measureSlas(database: Database, graph: Graph, subjects: readonly Subject[], now: number) {
  const results: SlaResult[] = [];
  const ledgers = await database.read(async (tx) => readLedgers(tx, graph.nodes, await readOwnRelations(tx)));
  for (const subject of subjects) {
    for (const [term, measure] of termsOf(subject)) {
      const about = { name: subject.name, isSource: !subject.model, term };
      try {
        const finding = await database.read(async (tx) => {
          await tx.run(sql`SET LOCAL lock_timeout = '1min'`);
          return measure({ tx, graph, ledgers, now });
        });
        results.push({ ...about, ...finding });
      } catch (error) {
        if (!(error instanceof SqlError) || (isTransient(error) && !hasCode(error, LOCK_NOT_AVAILABLE))) throw error;
        const figures = { measure: term, expected: null, actual: null, variance: null };
        const outcome = `it could not be measured (SQLSTATE ${error.code})`;
        results.push({ ...about, ...figures, outcome, isBreach: true, error: error.reported.message });
      }
    }
  }
  return results;
}

export interface Occasion {
  readonly run: string;
  readonly environment: string;
  /** A schedule's look is recorded only if it is news, and one at a pretended time tells nobody. */
  readonly mode: 'scheduled' | 'asked' | 'pretended';
}

/** Keeps the evidence, and raises one notification for the breaches that began with this look. */
export function recordSlas(database: Database, graph: Graph, results: readonly SlaResult[], occasion: Occasion) {
  const { run, environment, mode } = occasion;
  return database.transaction(async (tx) => {
    const news = mode === 'pretended' ? [] : await noteSlas(tx, environment, results);
    const newsOf = new Map(news.map((item) => [`${item.term} ${item.name}`, item]));
    const about = ({ name, term }: SlaResult) => newsOf.get(`${term} ${name}`);
    const recorded = results
      .filter((result) => mode !== 'scheduled' || about(result))
      .map(({ name, isSource, term, isBreach, error, ...figures }): CheckResult => {
        const source = isSource ? name : undefined;
        return { ...figures, model: name, source, audit: `sla_${term}`, status: isBreach ? 'failed' : 'passed' };
      });
    await tx.run(...recordEvidence({ id: run, outlook: { environment } }, recorded));
    const promised = subjectsOf(graph).flatMap((subject) => termsOf(subject).map(([term]) => ({ ...subject, term })));
    await forgetSlas(tx, environment, promised);

    const begun = results.filter((result) => about(result)?.hasBegun);
    const names = [...new Set(begun.map(({ name }) => name))];
    if (begun.length === 0) return;
    await notify(tx, {
      event: 'break',
      environment,
      model: names.length === 1 ? names[0] : undefined,
      title: `${plural(begun.length, 'SLA')} breached in ${environment}: ${listSome(names)}`,
      lines: [
        `For details: tidemark contract check --env ${environment}`,
        ...begun.map(({ name, term, outcome }) => `${name}: ${term}: ${outcome}`),
      ],
      data: { breaches: begun.map(({ name, term, expected, actual }) => ({ name, term, expected, actual })) },
    });
  });
}
