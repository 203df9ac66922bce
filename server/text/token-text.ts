/** Gives a token's text as it reads within a text. For a token alone, some tokenizers drop the leading space. */
export function tokenTexts(textOf: (tokens: number[]) => string, word: number[]): (token: number) => string {
  const known = new Map<number, string>();
  return (token) => {
    if (!known.has(token)) known.set(token, textOf([...word, token]).slice(textOf(word).length));
    return known.get(token) as string;
  };
}
