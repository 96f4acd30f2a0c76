/** A table of answers that starts again when it is full, so that a long-lived process does not grow. */
export function remembering<T>(size: number): (key: string, compute: () => T) => T {
  const answers = new Map<string, T>();
  return (key, compute) => {
    const known = answers.get(key);
    if (known !== undefined) return known;
    if (answers.size >= size) answers.clear();
    const answer = compute();
    answers.set(key, answer);
    return answer;
  };
}
