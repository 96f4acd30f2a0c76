import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { LOOPBACK } from '../../dist/src/local/processes.js';

/** Stands between one worker and one of the harness's servers, so that a fault can come at an exact statement. */
export class Relay {
  #links = new Set();
  /** Called with each message to the server, and its link, before it is passed on. */
  onMessage = () => undefined;

  static async to(port) {
    const relay = new Relay();
    relay.server = createServer({ noDelay: true }, (client) => relay.#join(client, port)).listen(0, LOOPBACK);
    await once(relay.server, 'listening');
    relay.port = relay.server.address().port;
    return relay;
  }

  #join(client, port) {
    const server = connect({ port, host: LOOPBACK, noDelay: true });
    const link = {
      /** The server still gets what was sent, but its answer is lost. */
      cut() {
        client.destroy();
        server.unpipe(client).resume().end();
      },
      send: (data) => server.writable && server.write(data),
    };
    this.#links.add(link);
    client.on('data', (data) => {
      this.onMessage(data, link);
      link.send(data);
    });
    server.pipe(client);
    for (const socket of [client, server]) socket.on('error', () => undefined);
    client.on('close', () => {
      this.#links.delete(link);
      link.cut();
    });
    server.on('close', () => client.end());
  }

  /** Gives how many connections there were. */
  cutAll() {
    const { size } = this.#links;
    for (const link of this.#links) link.cut();
    return size;
  }

  close() {
    this.cutAll();
    this.server.close();
  }
}
