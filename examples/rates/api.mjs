// A stand-in for a bank's HTTP API. `node api.mjs [PORT]` serves it; without a port, it takes a free one.
//   GET  /status?after=N   the last day that is complete, and the corrections since number N
//   GET  /rates/DAY        that day's rates
//   POST /close            completes the next day
//   POST /correct/DAY      revises that day's rates
import { createServer } from 'node:http';

const TOKEN = 'example-token';
const corrections = [];
let closed = '2026-01-03';

function answer({ method, url }) {
  const { pathname, searchParams } = new URL(url, 'http://localhost');
  const [, route, day] = pathname.split('/');
  switch (`${method} ${route}`) {
    case 'GET status':
      return { closed, corrections: corrections.filter(({ id }) => id > Number(searchParams.get('after'))) };
    case 'GET rates': {
      const revision = corrections.filter((correction) => correction.day === day).length;
      const rates = { USD: '1.08', GBP: '0.85', JPY: '161.20' };
      const list = Object.entries(rates).map(([currency, rate]) => ({ currency, rate: rate + day.at(-1) + revision }));
      return day <= closed ? list : undefined;
    }
    case 'POST close':
      return (closed = new Date(Date.parse(closed) + 86_400_000).toISOString().slice(0, 10));
    case 'POST correct':
      return corrections.push({ id: corrections.length + 1, day });
  }
}

const server = createServer((request, response) => {
  const isAllowed = request.method === 'POST' || request.headers.authorization === `Bearer ${TOKEN}`;
  const body = isAllowed ? answer(request) : undefined;
  response.writeHead(!isAllowed ? 401 : body === undefined ? 404 : 200).end(JSON.stringify(body));
});
server.listen(Number(process.argv[2] ?? 0), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
