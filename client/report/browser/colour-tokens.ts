// The page holds this function's text, so it can use nothing from outside its own body.
import type { Projections } from "../../scoring/projections.js";

/** Sets an answer's text as its tokens. `readout` shows the value of the token that has the pointer or the focus. */
export type Colour = (text: HTMLElement, readout: HTMLElement, tokens: Projections["tokens"]) => void;

export function colourTokens(): Colour {
  const shown = (value: number): string => value.toFixed(2).replace("-", "−");
  const valuesOf = (selector: string): number[] =>
    [...document.querySelectorAll<HTMLElement>(selector)].map(({ dataset }) => Number(dataset.value));
  const quantile = (values: number[], share: number): number =>
    values.sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];

  // All answers share one scale. A residual has a large offset along any direction, so the scale's middle is not 0.
  const paint = (): void => {
    const [all, unsteered] = [valuesOf(".token"), valuesOf(".answer:first-child .token")];
    const middle = quantile(unsteered.length > 0 ? unsteered : all, 0.5);
    const distances = all.map((value) => Math.abs(value - middle));
    const reach = quantile(distances, 0.95) || 1;
    for (const { style, dataset } of document.querySelectorAll<HTMLElement>(".token")) {
      const shade = (Number(dataset.value) - middle) / reach;
      style.setProperty("--hue", shade < 0 ? "var(--series-1)" : "var(--series-0)");
      style.setProperty("--shade", `${Math.round(50 * Math.min(1, Math.abs(shade)))}%`);
    }
    const scale = document.querySelector("#scale") as HTMLElement;
    scale.hidden = false;
    const ends = [middle - reach, middle + reach, middle];
    for (const [index, end] of scale.querySelectorAll("b").entries()) end.textContent = shown(ends[index]);
  };

  return (text, readout, tokens) => {
    const mean = `Mean projection: ${shown(tokens.reduce((total, { value }) => total + value, 0) / tokens.length)}`;
    const spans = tokens.map((token, index) => {
      const span = Object.assign(document.createElement("span"), { className: "token", textContent: token.text });
      span.dataset.value = `${token.value}`;
      // An answer is one stop for the Tab key, and the arrow keys move within it.
      span.tabIndex = index === 0 ? 0 : -1;
      const say = (words: string) => (): void => readout.replaceChildren(words);
      span.onmouseenter = span.onfocus = say(`${JSON.stringify(token.text)}: ${shown(token.value)}`);
      span.onmouseleave = span.onblur = say(mean);
      span.onkeydown = (event) => {
        const places: Record<string, number> = {
          ArrowLeft: index - 1,
          ArrowRight: index + 1,
          Home: 0,
          End: tokens.length - 1,
        };
        const next = spans[places[event.key]];
        if (!next || event.altKey) return;
        event.preventDefault();
        [span.tabIndex, next.tabIndex] = [-1, 0];
        next.focus();
      };
      return span;
    });
    text.replaceChildren(...spans);
    readout.textContent = mean;
    paint();
  };
}
