/** For a grid of cells that is one stop of the Tab key: the arrow keys move the focus among them. */
export function moveFocus(event: KeyboardEvent, rowLength: number): void {
  const steps: Partial<Record<string, number>> = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -rowLength,
    ArrowDown: rowLength,
  };
  const cells = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>('.cell')];
  const [from, step] = [cells.indexOf(event.target as HTMLElement), steps[event.key]];
  if (from < 0 || step === undefined) return;
  event.preventDefault();
  cells[from + step]?.focus();
}
