import type { ComponentChildren } from 'preact';

const KEYWORDS =
  'select from where join left right full inner outer cross lateral on using group order by having limit with as and or ' +
  'not in is null between case when then else end union all distinct over partition filter exists model audit';

// Only for colour, and for single lines of a diff too, so it may be wrong where the real tokenizer would refuse.
const PARTS = new RegExp(
  String.raw`(--.*|/\*[^]*?\*/)|('[^']*')|(@\{?\w+\}?)|"[^"]*"|\b(${KEYWORDS.replaceAll(' ', '|')})\b`,
  'gi',
);
const CLASSES = ['comment', 'string', 'macro', 'keyword'];

function highlight(text: string): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let end = 0;
  for (const match of text.matchAll(PARTS)) {
    parts.push(text.slice(end, match.index), <span class={CLASSES.find((_, i) => match[i + 1])}>{match[0]}</span>);
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

export function Code({ text, isSql = true }: { text: string; isSql?: boolean }) {
  return (
    <pre class="code" tabIndex={0}>
      {isSql ? highlight(text.trimEnd()) : text.trimEnd()}
    </pre>
  );
}

const LINE_CLASSES: Partial<Record<string, string>> = { '+': 'good', '-': 'bad', '@': 'hunk' };

/** A unified diff. */
export function Diff({ text }: { text: string }) {
  // Each file's two heading lines become one, in the form of a hunk's.
  const lines = text
    .replace(/^--- .*\n\+\+\+ (.*)\n(@@.*)/gm, '$2 $1')
    .trimEnd()
    .split(/\r?\n/);
  return (
    <pre class="code diff" tabIndex={0}>
      {lines.map((line, i) => (
        <div key={i} class={LINE_CLASSES[line.charAt(0)]}>
          <b>{line.startsWith('@') ? '' : line.charAt(0)}</b>
          {line.startsWith('@') ? line : highlight(line.slice(1))}
        </div>
      ))}
    </pre>
  );
}
