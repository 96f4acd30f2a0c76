// What `tidemark reconcile` compares of one model.
import { TidemarkError } from '../errors.ts';
import type { OpenConnection } from '../foreign/connect.ts';
import { templatesOfTest, type Check } from '../model/check.ts';
import type { Definition } from '../model/definition.ts';
import { isPartitioned, isTimeRange, type Model } from '../model/model.ts';
import { coverage, ledgerOf, type Situation } from '../plan/ledger.ts';
import { widen } from '../plan/staleness.ts';
import { modelsIn, type Bindings } from '../sql/template.ts';
import { dueEnd } from '../time/schedule.ts';
import { DAWN, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { windowIn } from '../time/window.ts';
import { bindingsOf, physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { computedRows } from './model-rows.ts';
import { sharesOf } from './served.ts';
import { hullOf, subjectOf, type Subject } from './subject.ts';

export interface Target {
  readonly check: Check;
  readonly subject: Subject;
}

interface Choices {
  /** The intervals in which a reconciliation has rolled a batch back. */
  readonly blocked: readonly Span[];
  readonly connections: OpenConnection;
  readonly full: boolean;
}

export async function readBlocked(tx: Transaction, model: string, environment: string): Promise<Span[]> {
  return merge(
    await tx.rows<Span>(
      `SELECT DISTINCT (extract(epoch FROM interval_start) * 1000)::float8 AS start, (extract(epoch FROM interval_end) * 1000)::float8 AS end
       FROM tidemark.check_results
       WHERE model = $1 AND environment = $2 AND audit LIKE 'reconcile(%' AND status = 'failed' AND rolled_back AND interval_start IS NOT NULL`,
      [model, environment],
    ),
  );
}

/** A closed era is held to the reconciliations that it was deployed with, since it keeps its own logic and columns. */
export function targetsOf(definition: Definition, situation: Situation, choices: Choices): Target[] {
  const { graph, outlook } = situation;
  const read = definition.checks.flatMap(({ test }) => (test.type === 'reconcile' ? templatesOfTest(test) : []));
  const absent = [definition.name, ...read.flatMap(modelsIn)].find((name) => !graph.find(name));
  if (absent) throw new TidemarkError(`${outlook.environment} has no ${absent} yet; \`tidemark plan\` builds it.`);

  const model = graph.get(definition.name);
  const { schedule } = model.definition;
  const execution = outlook.executionTime;
  const { start = DAWN, end = FOREVER } = windowIn(outlook, schedule.zone);
  const asked = widen([{ start, end }], schedule);
  const due = [{ start: model.version.start, end: dueEnd(schedule, execution) }];

  const targets = sharesOf(model, situation).flatMap(({ table, spans }, i, shares) => {
    const isOpen = i === shares.length - 1;
    const times = { start: table.version.start, end: hullOf(spans)?.end ?? execution, execution };
    const relation: Bindings['relation'] = (hole) => physical(graph.get(hole.model).version.relation);
    const bindings = { ...bindingsOf(table, times), ...(isOpen && { relation }) };
    const held = shares.flatMap((share) => share.spans ?? []);
    const unpublished =
      isOpen && isTimeRange(table)
        ? computable(table, intersect(subtract(choices.blocked, held), asked), situation)
        : [];

    return (isOpen ? definition : table.definition).checks.flatMap((check) => {
      if (check.test.type !== 'reconcile') return [];
      const test = choices.full ? { ...check.test, sample: undefined } : check.test;
      const whole = { model: table, test, bindings, connections: choices.connections };
      const subjects = [
        subjectOf(whole, intersect(spans ?? due, asked)),
        ...unpublished.map((span) => subjectOf({ ...whole, rows: computedRows(table, span, execution) }, [span])),
      ];
      return subjects.flatMap((subject) => (subject ? [{ check, subject }] : []));
    });
  });
  if (targets.length === 0) throw new TidemarkError('it has no intervals between these dates.');
  return targets;
}

/** A plan that failed may have been further than the parents that the environment has. */
function computable(model: Model, spans: Span[], { graph, ledgers, outlook }: Situation): Span[] {
  return graph
    .feeders(model)
    .filter((feeder) => isPartitioned(feeder) && feeder.version.role !== 'retired')
    .reduce(
      (left, feeder) =>
        intersect(left, [{ start: DAWN, end: coverage(ledgerOf(ledgers, feeder), outlook).at(-1)?.end ?? DAWN }]),
      spans,
    );
}
