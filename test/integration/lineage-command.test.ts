import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sandbox } from '../support/sandbox.ts';

async function shop() {
  const box = await sandbox();
  box.model('shop.orders', 'kind FULL', `SELECT id, amount * 0.2 AS tax FROM raw.events WHERE kind = 'a'`);
  box.model('shop.large', '', 'SELECT id FROM shop.orders WHERE tax > 10');
  box.model('shop.vat', '', 'SELECT sum(tax) AS "a""]<b>" FROM shop.orders JOIN shop.large USING (id)');
  return box;
}

test('a column is traced both ways as a tree, and nothing is written', async () => {
  const box = await shop();
  expect((await box.cli('lineage', 'shop.orders.tax')).stdout).toBe(`Upstream
shop.orders.tax
├─ raw.events.amount (source)
└─ rows of shop.orders
   └─ raw.events.kind (source)

Downstream
shop.orders.tax
├─ rows of shop.large
│  └─ rows of shop.vat
└─ shop.vat."a""]<b>"
`);
  expect(await box.value(`SELECT count(*) FROM pg_namespace WHERE nspname ~ '^(tidemark|shop)'`)).toBe('0');
});

test('a model or source is traced in one direction, as JSON or Mermaid', async () => {
  const box = await shop();
  expect(await box.json('lineage', 'shop.large', '--upstream')).toMatchObject({
    target: 'shop.large',
    upstream: [
      { from: 'shop.orders', to: 'shop.large' },
      { from: 'raw.events', to: 'shop.orders' },
    ],
    downstream: null,
  });
  const { stdout } = await box.cli('lineage', 'raw.events.amount', '--downstream', '--format', 'mermaid');
  expect(stdout).toContain('flowchart LR\n  n0["raw.events.amount"]\n  n1["shop.orders.tax"]');
  expect(stdout).toContain('n3["shop.vat.#34;a#34;#34;#93;#60;b#62;#34;"]');
  expect(stdout).toContain('n0 --> n1\n  n1 -.-> n2');
});

test('an unknown name gets a suggestion', async () => {
  const { tidemark } = await shop();
  await expect(tidemark.lineage('shop.order')).rejects.toThrow('Did you mean shop.orders?');
  await expect(tidemark.lineage('shop.orders.taxx')).rejects.toThrow(
    'shop.orders has no column taxx. Did you mean tax?',
  );
});

test('dag draws the files as Mermaid or as a page, and needs no server', async () => {
  const box = await shop();
  box.model('shop."<b>"', '', 'SELECT id FROM shop.large');
  box.write({ '.env': 'WAREHOUSE=postgres://127.0.0.1:1/none' });
  expect((await box.cli('dag', '--select-model', 'shop.orders', '--select-model', 'shop.vat')).stdout)
    .toBe(`flowchart LR
  n0["raw.events"]
  n1["shop.orders"]
  n2["shop.vat"]
  n0 --> n1
  n1 --> n2
`);
  const { nodes } = await box.json('dag', 'out/graph.html');
  expect(nodes).toContainEqual({ name: 'shop.vat', kind: 'VIEW', parents: ['shop.large', 'shop.orders'] });
  const page = readFileSync(join(box.root, 'out/graph.html'), 'utf8');
  expect(page.match(/<rect /g)).toHaveLength(5);
  expect(page).toContain('>shop.&#34;&#60;b&#62;&#34;</text>');
  expect(page).not.toMatch(/<b>|<script|http|NaN/);
});
