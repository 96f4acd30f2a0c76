import { codeFilesOf, type Definition } from '../model/definition.ts';

export type Text = Pick<Definition, 'file' | 'text'>;

/**
 * What to diff for a model: its file, and those of the models that it embeds. When none was edited, a macro, a variable
 * or a parent's columns may still have changed its SQL, so the expanded query is shown.
 */
export function compareTexts(before: Definition, after: Definition): { texts: [Text, Text][]; causes: string[] } {
  const old = new Map(before.embeds?.map((embedded) => [embedded.name, embedded]));
  const edited = (after.embeds ?? []).flatMap((now) => {
    const was = old.get(now.name);
    return was?.text === now.text ? [] : [{ was, now }];
  });
  const texts = edited.flatMap(({ was, now }): [Text, Text][] => (was ? [[was, now]] : []));
  const older = codeFilesOf(before);
  for (const now of codeFilesOf(after).filter(({ file }) => file !== after.file)) {
    const was = older.find(({ file }) => file === now.file) ?? { file: now.file, text: '' };
    if (was.text !== now.text) texts.push([was, now]);
  }
  const expanded = ({ file, query }: Definition) => ({ file: `${file} (expanded)`, text: query?.text ?? '' });
  const isEdited = before.text !== after.text || texts.length > 0;
  return {
    texts: isEdited ? [[before, after], ...texts] : [[expanded(before), expanded(after)]],
    causes: edited.map(({ was, now }) => (was ? `embeds ${now.name}, which changed` : `now embeds ${now.name}`)),
  };
}
