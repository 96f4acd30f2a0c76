// Bundles the web page with its libraries and its font, so that it asks no other server for anything.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

export function buildPage() {
  const { metafile } = buildSync({
    entryPoints: ['src/web/page/main.tsx', 'src/web/page/icon.svg'],
    outdir: 'dist/web/static',
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    loader: { '.woff2': 'file', '.svg': 'copy' },
    legalComments: 'none',
    metafile: true,
  });
  copyFileSync('src/web/page/index.html', 'dist/web/index.html');

  const bundled = Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
  );
  const licences = [...new Set(bundled)].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => `${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(folder, file), 'utf8')}`),
  );
  writeFileSync('dist/web/static/licences.txt', licences.join('\n\n'));
}
