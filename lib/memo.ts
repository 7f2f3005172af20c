/** Remembers the latest answers of a function whose answer for one key never changes. A failure is forgotten. */
export function memo<T>(limit: number): (key: string, find: () => T) => T {
  const known = new Map<string, T>();
  return (key, find) => {
    if (known.has(key)) return known.get(key) as T;
    const answer = find();
    known.set(key, answer);
    if (answer instanceof Promise) answer.catch(() => known.delete(key));
    if (known.size > limit) known.delete(known.keys().next().value as string);
    return answer;
  };
}
