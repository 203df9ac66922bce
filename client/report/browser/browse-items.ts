// The page holds this function's text, so it can use nothing from outside its own body.
import type { BrowsedCondition, ItemData } from "./item-data.js";
import type { searchFor as SearchFor } from "./search-for.js";

/** Fills the item browser, and keeps it in step with its controls. Items' text only ever goes in as text nodes. */
export async function browseItems(searchFor: typeof SearchFor): Promise<void> {
  const PAGE = 25;
  const byId = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
  const packed = Uint8Array.from(atob(byId("item-data").textContent), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data: ItemData = await new Response(unpacked).json();
  const task = document.querySelector<HTMLSelectElement>("[name=task]");
  const [method, condition, filter, order, search] = ["method", "condition", "filter", "order", "search"].map(
    (name) => byId("items").querySelector(`[name=${name}]`) as HTMLSelectElement,
  );
  // An open item stays open under another method or condition.
  const opened = new Set<string>();
  let shown = PAGE;

  const make = (tag: string, className: string, ...children: (Node | string)[]): HTMLElement => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const offer = <T>(select: HTMLSelectElement, choices: T[], labelOf: (choice: T) => string): T => {
    const labels = choices.map(labelOf);
    const chosen = Math.max(0, labels.indexOf(select.value));
    select.replaceChildren(...labels.map((label, i) => new Option(label, label, false, i === chosen)));
    return choices[chosen];
  };
  const itemsOf = ({ label, prompts, places, before, after }: BrowsedCondition) =>
    data.prompts[prompts].map((prompt, i) => {
      const change = after.p[i] - before.p[i];
      const size = Math.abs(change).toFixed(3);
      const flip = Math.sign(after.correct[i] - before.correct[i]);
      const isTie = [before, after].some(({ correct }) => correct[i] % 1 !== 0);
      const figures = [
        prompt.target,
        ...[before, after].map(({ p }) => p[i].toFixed(3)),
        `${change < 0 && Number(size) > 0 ? "−" : "+"}${size}`,
        ["▼ lost", "", "▲ gained"][flip + 1] + (flip !== 0 && isTie ? " (tie)" : ""),
      ];
      const source = `${prompt.file}, row ${prompt.row}`;
      return { ...prompt, label, place: places?.[i] ?? i, source, change, flip, figures };
    });
  type Item = ReturnType<typeof itemsOf>[number];

  const filters: Record<string, (item: Item) => boolean> = {
    all: () => true,
    flipped: ({ flip }) => flip !== 0,
    gained: ({ flip }) => flip > 0,
    lost: ({ flip }) => flip < 0,
    away: ({ change }) => change < 0,
  };
  const ranks: Record<string, (item: Item) => number> = {
    size: ({ flip, change }) => -Math.abs(flip) - Math.abs(change),
    gain: ({ change }) => -change,
    loss: ({ change }) => change,
    given: () => 0,
  };
  const lineOf = (tag: string, name: HTMLElement, { figures, flip }: Item): HTMLElement => {
    const classes = ["", "number", "number", "number", flip > 0 ? "pass" : "fail"];
    return make(tag, "item-line", name, ...figures.map((figure, i) => make("span", classes[i], figure)));
  };
  const folded = (item: Item, key: string, views: Item[]): HTMLElement => {
    const summary = lineOf("summary", make("span", "question", item.question), item);
    const lines = views.map((view) => lineOf("div", make("span", "", view.label), view));
    for (const line of lines) line.classList.add("view");
    const prompts = [...new Set(views.map(({ text }) => text))].flatMap((prompt) => {
      const labels = views.filter(({ text }) => text === prompt).map(({ label }) => label);
      return [make("p", "note", labels.join("; ")), make("pre", "", prompt)];
    });
    const source = make("p", "", `${item.source}. The model read exactly this:`);
    const details = make("details", "item", summary, ...lines, source, ...prompts) as HTMLDetailsElement;
    details.open = opened.has(key);
    summary.addEventListener("click", () => opened.delete(key) || opened.add(key));
    return details;
  };

  const render = (): void => {
    const methods = task ? data.tasks[Number(task.value)] : data.tasks.flat();
    if (methods.length === 0) return;
    const { conditions } = offer(method, methods, (one) => one.method);
    const chosen = offer(condition, conditions, ({ label }) => label);
    const views: Item[][] = [];
    for (const view of conditions.filter(({ family }) => family === chosen.family).flatMap(itemsOf)) {
      views[view.place] = [...(views[view.place] ?? []), view];
    }
    const matches = searchFor(search.value);
    const isFound = ({ question, source, figures, place }: Item): boolean =>
      [`${question} ${figures.join(" ")}`, source, ...views[place].map(({ text }) => text)].some(matches);
    const all = itemsOf(chosen);
    const matching = all
      .filter(filters[filter.value])
      .filter(isFound)
      .sort((a, b) => ranks[order.value](a) - ranks[order.value](b));
    const page = matching.slice(0, shown);
    byId("after-name").textContent = chosen.afterName;
    byId("item-list").replaceChildren(
      ...page.map((item) => folded(item, `${task?.value} ${chosen.family} ${item.place}`, views[item.place])),
    );
    byId("item-count").textContent =
      `Of ${all.length} items, ${all.filter(filters.gained).length} flipped to the target and ` +
      `${all.filter(filters.lost).length} away from it. Showing ${page.length} of ${matching.length} that match.`;
    byId("more").hidden = page.length === matching.length;
  };
  const restart = (): void => {
    shown = PAGE;
    render();
  };
  byId("items").addEventListener("input", restart);
  task?.addEventListener("shown", restart);
  byId("more").addEventListener("click", () => {
    shown *= 4;
    render();
  });
  render();
}
