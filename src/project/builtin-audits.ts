import { ANOMALY_AUDITS } from './audits/anomalies.ts';
import type { Builtin } from './audits/builtin.ts';
import { KEY_AUDITS } from './audits/keys.ts';
import { RECONCILE_AUDITS } from './audits/reconcile.ts';
import { STATISTICAL_AUDITS } from './audits/statistics.ts';
import { TEXT_AUDITS } from './audits/text.ts';
import { VALUE_AUDITS } from './audits/values.ts';
import { VOLUME_AUDITS } from './audits/volume.ts';

export const BUILTIN_AUDITS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries({
    ...ANOMALY_AUDITS,
    ...VALUE_AUDITS,
    ...KEY_AUDITS,
    ...TEXT_AUDITS,
    ...VOLUME_AUDITS,
    ...STATISTICAL_AUDITS,
    ...RECONCILE_AUDITS,
  }),
);
