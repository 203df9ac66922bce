import type { Tokenizer } from "@huggingface/tokenizers";

type Tokenize = (text: string) => number[];

/** The template's added tokens at which any text may be cut without changing its tokens. */
export function turnMarkers(tokenizer: Tokenizer, template: string): string[] {
  const added = [...tokenizer.get_added_tokens_decoder().values()];
  return added
    .filter(({ content, normalized, lstrip }) => template.includes(content) && !normalized && !lstrip)
    .map(({ content }) => content)
    .filter((marker) => !added.some(({ content }) => content !== marker && content.includes(marker)));
}

/** A prompt is tokenised once for each label. All that precedes its last marker is the same, so it is done once. */
export function reusingEarlierTurns(tokenize: Tokenize, markers: string[]): Tokenize {
  let earlier = { text: "", tokens: [] as number[] };
  return (text) => {
    const cut = Math.max(0, ...markers.map((marker) => text.lastIndexOf(marker)));
    const head = text.slice(0, cut);
    if (head !== earlier.text) earlier = { text: head, tokens: tokenize(head) };
    return earlier.tokens.concat(tokenize(text.slice(cut)));
  };
}
