import { NOW } from '../rig/project.mjs';
import { timed } from '../rig/rig.mjs';

export const AT_NOW = ['--execution-time', NOW];
export const APPLY = ['--auto-apply', ...AT_NOW];

/** Times things in one project. What is timed more than once under one name is reported by its median. */
export class Clock {
  laps = new Map();
  #page;

  constructor(project) {
    this.project = project;
  }

  /** Gives what `work` gives. */
  async call(name, work) {
    const before = this.project.cpuSeconds();
    let result;
    const seconds = await timed(async () => (result = await work()));
    this.laps.set(name, [...(this.laps.get(name) ?? []), { seconds, cpu: this.project.cpuSeconds() - before }]);
    return result;
  }

  /** In `line`, a word in capitals stands for one of the `more` arguments, and what follows a comma is a remark. */
  command(line, ...more) {
    const [shown, ...remarks] = line.split(', ');
    const args = shown.split(' ').filter((word) => !/^[A-Z]+$/.test(word));
    return this.call([`\`${shown}\``, ...remarks].join(', '), () => this.project.cli(...args, ...more));
  }

  /** One of the web page's requests, to a server that is running. */
  async request(name, input = {}, remark = '') {
    const page = await (this.#page ??= this.project.servePage());
    const headers = { authorization: `Bearer ${page.searchParams.get('token')}` };
    await this.call(`GET /api/${name}${remark && `, ${remark}`}`, async () => {
      const response = await fetch(new URL(`/api/${name}?${new URLSearchParams(input)}`, page), { headers });
      const text = await response.text();
      if (!response.ok) throw new Error(`/api/${name} answered ${response.status}: ${text}`);
    });
  }
}
