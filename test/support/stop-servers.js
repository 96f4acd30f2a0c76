import { rmSync } from 'node:fs';
import { down } from '../../dist/src/local/service.js';

export default async function stopServers() {
  await down(process.env.TEST_ROOT);
  rmSync(process.env.TEST_ROOT, { recursive: true, force: true });
}
