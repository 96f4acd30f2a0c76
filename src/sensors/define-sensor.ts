import { branded } from '../assets/brand.ts';
import type { CodeContext } from '../assets/context.ts';

/** What `evaluate` is called with. */
export interface SensorContext extends CodeContext {
  /** The last one that it gave in this environment. */
  readonly cursor: string | undefined;
}

/** Asks for the gaps of models to be filled, and for those that are replaced whole to be loaded anew. */
export interface RunRequest {
  /** A request whose key the sensor has given before is ignored. */
  readonly key?: string;
  /** Default: all of the sensor's. */
  readonly models?: readonly string[];
}

/** Asks for a range to be computed again, with all that rests on it. Times are written as on the command line. */
export interface RestateRequest extends RunRequest {
  readonly start: string;
  /** A bare date includes that day. */
  readonly end: string;
}

/** All of it takes effect together, or none of it. */
export interface SensorResult {
  /** Without it, the cursor stays. */
  readonly cursor?: string;
  /**
   * For a sensor that `holds`: the source is complete before this time, or through this bare date. Without it, the
   * last one stands.
   */
  readonly readyUntil?: string;
  readonly runs?: readonly RunRequest[];
  readonly restatements?: readonly RestateRequest[];
}

export interface Sensor {
  /** Letters, digits and `_`. */
  readonly name: string;
  /** The SQL models and assets that it may hold, run and restate. */
  readonly models: readonly string[];
  /** Plans and runs fill only the intervals that end by its `readyUntil`. */
  readonly holds?: boolean;
  /** Default: `1 minute`. */
  readonly every?: string;
  /** For one call. Default: `1 minute`. */
  readonly timeout?: string;
  /** Looks at the source. It must change nothing there, since its result may be discarded. */
  readonly evaluate: (context: SensorContext) => SensorResult | undefined | Promise<SensorResult | undefined>;
}

/**
 * Defines a sensor, which watches something outside the warehouse. Export the result from a file under `sensors/` or
 * `models/`.
 *
 * @example
 * export default defineSensor({
 *   name: 'rates_published',
 *   models: ['finance.rates'],
 *   holds: true,
 *   evaluate: async ({ resources }) => ({ readyUntil: await resources.bank.lastClosedDay() }),
 * });
 */
export function defineSensor(sensor: Sensor): Sensor {
  return branded('sensor', sensor);
}
