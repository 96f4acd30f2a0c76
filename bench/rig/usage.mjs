// What processes use, as Linux counts it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const TICKS_A_SECOND = 100;

/** Of the local services that were started in a folder, and whose names begin with a prefix. */
export function serviceRecords(folder, prefix = '') {
  const services = join(folder, '.tidemark');
  return (existsSync(services) ? readdirSync(services) : [])
    .filter((file) => file.startsWith(prefix) && file.endsWith('.service.json'))
    .map((file) => JSON.parse(readFileSync(join(services, file), 'utf8')));
}

/** Empty for a process that has ended. */
function readProcess(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** `VmRSS` is what it holds now, and `VmHWM` the most that it has held. */
export const megabytes = (pid, field) =>
  Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readProcess(pid, 'status'))?.[1] ?? 0) / 1024);

/** Of these processes and all that they have started, so other work on the machine does not count. */
export function cpuSeconds(pids) {
  const processes = readdirSync('/proc')
    .filter(Number)
    .map((pid) => {
      const fields = readProcess(pid, 'stat').replace(/.*\) /s, '').split(' ').map(Number);
      return { pid: Number(pid), parent: fields[1], ticks: fields.slice(11, 15).reduce((sum, one) => sum + one, 0) };
    });
  const family = new Set(pids);
  for (const member of family) for (const { pid, parent } of processes) if (parent === member) family.add(pid);
  return processes.reduce((sum, { pid, ticks }) => sum + (family.has(pid) ? ticks : 0), 0) / TICKS_A_SECOND;
}
