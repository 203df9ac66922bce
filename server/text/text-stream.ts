// This many tokens cover one character's bytes, and let a tokenizer know whether a word starts with a space.
const CONTEXT_TOKENS = 4;
const MOST_PENDING_TOKENS = 16;

/** Turns generated tokens into text, and holds back what a later token could still change. */
export class TextStream {
  /** Whether a stop string has come. */
  stopped = false;
  private context: number[];
  private pending: number[] = [];
  private held = "";

  constructor(
    private readonly textOf: (tokens: number[]) => string,
    prompt: number[],
    private readonly stops: string[],
  ) {
    this.context = prompt.slice(-CONTEXT_TOKENS);
  }

  push(token: number): string {
    this.pending.push(token);
    const text = this.pendingText();
    const endsMidCharacter = text.endsWith("\uFFFD") && this.pending.length < MOST_PENDING_TOKENS;
    return endsMidCharacter ? "" : this.release(text);
  }

  /** Gives all the text that is still held back. Call it when no more tokens will come. */
  flush(): string {
    return this.stopped ? "" : this.release(this.pendingText()) + this.held;
  }

  private pendingText(): string {
    return this.textOf([...this.context, ...this.pending]).slice(this.textOf(this.context).length);
  }

  private release(more: string): string {
    if (this.pending.length > 0) this.context = this.pending.splice(0);
    const text = this.held + more;
    const stop = Math.min(...this.stops.map((one) => text.indexOf(one)).filter((index) => index >= 0));
    this.stopped = stop < Infinity;
    let end = this.stopped ? stop : 0;
    if (!this.stopped) while (end < text.length && !this.stops.some((one) => one.startsWith(text.slice(end)))) end++;
    this.held = this.stopped ? "" : text.slice(end);
    return text.slice(0, end);
  }
}
