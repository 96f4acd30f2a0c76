// Type-checks each ```ts block of the README and the docs, as a module of its own that imports the package by name.
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';

const pages = ['README.md', ...readdirSync('docs').map((file) => `docs/${file}`)].filter((page) =>
  page.endsWith('.md'),
);
const blocks = new Map();
for (const page of pages) {
  const text = readFileSync(page, 'utf8');
  for (const { index, 2: code } of text.matchAll(/^( *)```(?:ts|typescript)\b.*\n([^]*?)^\1```/gm)) {
    const line = text.slice(0, index).split('\n').length;
    blocks.set(resolve(`${page}.${line}.ts`), { page, line, code: `${code}export {};` });
  }
}

// The compiler follows the package's exports from dist/ back to the sources, so this needs no build.
const { options } = ts.getParsedCommandLineOfConfigFile('tsconfig.json', { noEmit: true }, ts.sys);
const host = ts.createCompilerHost(options);
host.readFile = (file) => blocks.get(resolve(file))?.code ?? ts.sys.readFile(file);
const program = ts.createProgram([...blocks.keys()], options, host);

for (const [file, { page, line }] of blocks) {
  const source = program.getSourceFile(file);
  for (const { start, messageText } of [
    ...program.getSyntacticDiagnostics(source),
    ...program.getSemanticDiagnostics(source),
  ]) {
    const at = line + 1 + source.getLineAndCharacterOfPosition(start).line;
    console.error(`${page}:${at}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`);
    process.exitCode = 1;
  }
}
console.log(`Checked ${blocks.size} TypeScript blocks.`);
