import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { messageOf, TidemarkError } from '../errors.ts';
import { LOOPBACK } from '../local/processes.ts';

/** Listens on `[host:]port`, and gives the address that it got. */
export async function listen(server: Server, written: string | number, purpose: string): Promise<string> {
  const [, host = LOOPBACK, port] = /^(?:\[?([^[\]/]+?)\]?:|:)?(\d{1,5})$/.exec(String(written)) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new TidemarkError(`The address for ${purpose} must be a port, or host:port; it is '${written}'.`);
  try {
    await once(server.listen(Number(port), host), 'listening');
  } catch (error) {
    throw new TidemarkError(`Cannot serve ${purpose} (${messageOf(error)}); choose another address.`);
  }
  const { address, family, port: bound } = server.address() as AddressInfo;
  return `${family === 'IPv6' ? `[${address}]` : address}:${bound}`;
}

/** For a server of the SDK's, which takes only a numeric address, and does not say which port it got. */
export async function freeAddress(written: string | number, purpose: string): Promise<string> {
  const probe = createServer();
  const address = await listen(probe, written, purpose);
  await once(probe.close(), 'close');
  return address;
}
