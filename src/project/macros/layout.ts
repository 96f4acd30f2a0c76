import type { Phrase } from '../../sql/phrase.ts';
import { fillName, type Hole, type Template } from '../../sql/template.ts';
import { countLines, identifier } from '../../sql/text.ts';
import { renderTimeMacro, SAMPLE_TIMES, TIME_MACROS } from '../../sql/time-macros.ts';
import { stringValue, type Jump } from '../../sql/tokens.ts';
import type { MacroScope } from './scope.ts';

/** Writes an expanded phrase out so that each line of the text stands for one line of the file, and marks its holes. */
export function layOut(phrase: Phrase, { thisModel }: Pick<MacroScope, 'thisModel'>): Template {
  const { file, tokens } = phrase;
  const holes: Hole[] = [];
  const jumps: Jump[] = [];
  let [text, row, line] = ['', 0, phrase.line];
  const write = (part: string) => {
    const rows = countLines(part);
    [text, row, line] = [text + part, row + rows, line + rows];
    return { start: text.length - part.length, end: text.length };
  };

  for (let i = 0, token = tokens[0]; token; token = tokens[++i]) {
    const gap = phrase.gapBefore(i);
    const missing = token.line - line - countLines(gap);
    if (missing === 0 || (missing > 0 && jumps.length === 0)) write('\n'.repeat(missing) + gap);
    else {
      write(gap.includes('\n') ? gap : '\n');
      line = token.line;
      jumps.push({ row, file, line });
    }

    const name = token.type === 'macro' ? token.text.slice(1).toLowerCase() : '';
    const pattern = tokens[i + 2];
    if (TIME_MACROS.has(name)) holes.push({ type: 'time', macro: name, ...write(renderTimeMacro(name, SAMPLE_TIMES)) });
    else if (name === 'this_model' && thisModel) {
      const extent = write(identifier(thisModel.schema, thisModel.table));
      holes.push({ type: 'model', model: thisModel.name, isThis: true, ...extent });
    } else if (name === 'resolve_template' && thisModel && pattern?.type === 'string') {
      const hole = { pattern: stringValue(pattern), isTable: tokens[i + 4]?.text === 'table' };
      const extent = write(fillName(hole, [thisModel.schema, thisModel.table]));
      holes.push({ type: 'name', model: thisModel.name, ...hole, ...extent });
      i = phrase.endOfGroup(i + 1) - 1;
    } else write(token.text);
  }
  return { file, line: phrase.line, text, holes, ...(jumps.length > 0 && { jumps }) };
}
