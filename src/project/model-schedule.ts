import { required, type Problems } from '../errors.ts';
import type { BoundStatement } from '../sql/bind.ts';
import { isLocalClockMacro } from '../sql/time-macros.ts';
import { unitOfCron } from '../time/cron.ts';
import { asEnd, parseInstant } from '../time/instant.ts';
import type { Schedule } from '../time/schedule.ts';
import { splitsLocalDays, UNIT_LENGTH } from '../time/unit.ts';
import { UTC } from '../time/zone.ts';
import type { ModelFile } from './model-file.ts';
import { canonicalZone, type ModelHeader } from './model-header.ts';
import { timeMacroUses } from './statements.ts';

export function scheduleOf(header: ModelHeader, { entries, start: place }: ModelFile, problems: Problems): Schedule {
  const { cron, time_zone: zone, start } = header;
  const cronZone = header.cron_tz ?? (zone === UTC ? UTC : required(canonicalZone(zone), `zone ${zone}`));
  const cronUnit = required(unitOfCron(cron), 'unit of a valid cron');
  const unit = header.interval_unit ?? cronUnit;
  // No cron implies weeks, so they go with any that suits days.
  if (UNIT_LENGTH[unit === 'week' ? 'day' : unit] > UNIT_LENGTH[cronUnit] && !header.allow_partials) {
    problems.add(
      entries.interval_unit ?? place,
      `interval_unit ${unit} is longer than the period of cron '${cron}'`,
      'Use a shorter unit or a rarer cron, or allow_partials.',
    );
  }
  const [first, last] = [start, header.end].map((text) => (text === undefined ? text : parseInstant(text, 0, zone)));
  const end = last && asEnd(last, zone);
  if (first && !first.isRelative && end !== undefined && end <= first.time) {
    problems.add(entries.end ?? place, 'this model ends before it starts', 'Correct start or end.');
  }
  return { cron, cronZone, unit, zone, start, end, ...(header.allow_partials && { allowsPartials: true }) };
}

export function refuseLocalClocks(statements: readonly BoundStatement[], schedule: Schedule, problems: Problems): void {
  if (!splitsLocalDays(schedule)) return;
  for (const use of timeMacroUses(statements).filter(({ macro }) => isLocalClockMacro(macro))) {
    problems.add(
      use,
      `@${use.macro} is a local time, which is ambiguous when the clocks go back`,
      'With a time_zone and intervals shorter than a day, use @start_dt and @end_dt.',
    );
  }
}
