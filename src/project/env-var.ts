import { fail, type Problems } from '../errors.ts';
import { countLines } from '../sql/text.ts';
import { placeOfIndex, type Fragment } from '../sql/tokens.ts';
import type { Environment } from './dotenv.ts';

const CALL =
  /\{\{-?\s*env_var\(\s*(['"])(\w+)\1\s*(?:,\s*(?:default\s*=\s*)?(?:(['"])(.*?)\3|([\w.-]+))\s*)?\)\s*(?:\|\s*(?:int|string)\s*)?-?\}\}/g;
/** A whole value that is other Jinja. */
const OTHER_VALUE = /^([ \t]*[\w-]+:[ \t]+)(['"]?)\{[{%].*[%}]\}\2[ \t]*$/gm;
const OTHER_STAND_IN = /^tidemark_jinja_(\d+)_$/;
const JINJA = 'Jinja is not supported';
const JINJA_HINT = "The config takes only {{ env_var('NAME') }} and {{ env_var('NAME', 'default') }}.";
const STAND_IN = /tidemark_env_var_(\d+)_/g;

/** The `{{ env_var(…) }}` calls of a config. Values go in after parsing, so that no password is read as YAML. */
export class EnvVarCalls {
  /** With a plain word in place of each call. */
  readonly masked: Fragment;
  readonly #calls: RegExpExecArray[];

  constructor(
    private readonly source: Fragment,
    private readonly env: Environment,
  ) {
    this.#calls = [...source.text.matchAll(CALL)];
    let position = 0;
    const text = source.text
      .replace(CALL, (call) => `tidemark_env_var_${position++}_${'\n'.repeat(countLines(call))}`)
      // It may be in a gateway that is not used.
      .replace(OTHER_VALUE, (_, key: string, _quote, index: number, whole: string) => {
        return `${key}tidemark_jinja_${countLines(whole.slice(0, index))}_`;
      });
    this.masked = { ...source, text };
    const jinja = /^[^#\n]*?(\{\{|\{%)/m.exec(text);
    if (jinja) fail(placeOfIndex(this.masked, jinja.index), JINJA, JINJA_HINT);
  }

  /** A variable that is not set keeps its stand-in, since the value may never be needed. */
  fill(text: string): string {
    return text.replace(STAND_IN, (standIn, index: string) => {
      const [, , name = '', , quoted, bare] = this.#calls[Number(index)] ?? [];
      return this.env[name] ?? quoted ?? bare ?? standIn;
    });
  }

  /** Reports each variable that a filled text still lacks, or the Jinja that it stands for, and says whether there is one. */
  reportUnset(text: string, problems: Problems): boolean {
    const [, linesAbove] = OTHER_STAND_IN.exec(text) ?? [];
    if (linesAbove) problems.add({ ...this.source, line: this.source.line + Number(linesAbove) }, JINJA, JINJA_HINT);
    const unset = [...text.matchAll(STAND_IN)].map(([, index]) => this.#calls[Number(index)]);
    for (const { index, 2: name = '' } of unset.filter((call) => call !== undefined)) {
      const hint = 'Export it, put it in .env, or give env_var a default.';
      problems.add(placeOfIndex(this.source, index), `the environment variable ${name} is not set`, hint);
    }
    return unset.length > 0 || linesAbove !== undefined;
  }
}
