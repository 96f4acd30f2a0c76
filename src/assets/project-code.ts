import type { Place, Problems } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { isIncremental } from '../model/kind.ts';
import type { Entries } from '../project/header.ts';
import { readSensorFile } from '../sensors/sensor-file.ts';
import { suggest } from '../words.ts';
import { readAssetFile, type AssetFile } from './asset-file.ts';
import { readCheckFile } from './check-file.ts';
import { discover, placeOfOption, type Found } from './discover.ts';

/** A project's assets, checks and sensors, on their way into its definitions. */
export class ProjectCode {
  private constructor(
    readonly assets: readonly AssetFile[],
    private readonly found: readonly Found[],
    private readonly problems: Problems,
  ) {}

  static async read(root: string, files: readonly string[], defaults: Entries, problems: Problems) {
    const found = await discover(root, files, problems);
    const assets = problems.each(ofKind(found, 'asset'), (item) => readAssetFile(item, root, defaults, problems));
    return new ProjectCode(assets, found, problems);
  }

  /** What must be unique, besides the names of models. */
  get names(): { readonly [Kind in 'check' | 'sensor']: (Place & { readonly name: string })[] } {
    const named = (kind: Found['kind']) =>
      ofKind(this.found, kind).map(({ file, line, options }) => ({ file, line, name: String(options.name) }));
    return { check: named('check'), sensor: named('sensor') };
  }

  /** Gives the definitions with their code. */
  attachTo(definitions: readonly Definition[], embedded: readonly Definition[], modelNames: ReadonlySet<string>) {
    const { problems } = this;
    const byName = new Map(definitions.map((definition) => [definition.name, definition]));
    const refuseEmbedded = (place: Place, names: readonly string[]) => {
      for (const { name } of embedded.filter((model) => names.includes(model.name)))
        problems.add(place, `${name} is EMBEDDED, and so has no table`, 'Make it a VIEW.');
    };
    const extend = (place: Place, name: string, change: (definition: Definition) => Partial<Definition>) => {
      const definition = byName.get(name);
      refuseEmbedded(place, [name]);
      if (definition) byName.set(name, { ...definition, ...change(definition) });
      else if (!modelNames.has(name)) problems.add(place, `there is no model ${name}`, suggest(name, modelNames));
    };

    for (const { name = '', start, deps, finish } of this.assets) {
      const definition = byName.get(name);
      refuseEmbedded(start, deps);
      if (definition?.query && definition.file === start.file) byName.set(name, finish(definition));
    }
    const isModel = (name: string) => modelNames.has(name);
    for (const item of ofKind(this.found, 'check')) {
      const read = problems.attempt(() => readCheckFile(item, isModel, problems));
      if (!read) continue;
      const others = read.deps.filter((name) => isModel(name) && name !== read.model);
      refuseEmbedded(item, others);
      extend(placeOfOption(item, 'model'), read.model, ({ checks, parents, dependencies }) => ({
        checks: [...checks, read.check],
        // What a check that quarantines reads decides which rows there are.
        parents: read.check.sieve ? [...new Set([...parents, ...others])].sort() : parents,
        dependencies: [...new Set([...dependencies, ...others])].sort(),
      }));
    }
    for (const item of ofKind(this.found, 'sensor')) {
      const sensor = readSensorFile(item, problems);
      const place = placeOfOption(item, 'models');
      for (const name of sensor?.models ?? []) {
        extend(place, name, ({ kind, sensors = [] }) => {
          if (sensor?.holds && !isIncremental(kind))
            problems.add(
              place,
              `${name} has no intervals to hold`,
              'Give it partitions, or have the sensor start runs.',
            );
          return { sensors: sensors.concat(sensor ?? []) };
        });
      }
    }
    return [...byName.values()];
  }
}

function ofKind(found: readonly Found[], kind: Found['kind']): Found[] {
  return found.filter((item) => item.kind === kind);
}
