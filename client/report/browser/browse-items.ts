// The page holds this function's text, so it can use nothing from outside its own body.
import type { BrowsedCondition, ItemData } from "./item-data.js";

/** Fills the item browser, and keeps it in step with its controls. Items' text only ever goes in as text nodes. */
export async function browseItems(): Promise<void> {
  const PAGE = 25;
  const byId = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
  const packed = Uint8Array.from(atob(byId("item-data").textContent), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data: ItemData = await new Response(unpacked).json();
  const [task, method, condition, filter, order] = ["task", "method", "condition", "filter", "order"].map((id) =>
    byId<HTMLSelectElement>(id),
  );
  const search = byId<HTMLInputElement>("search");
  let shown = PAGE;

  const make = (tag: string, className: string, ...children: (Node | string)[]): HTMLElement => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const offer = (select: HTMLSelectElement, labels: string[]): number => {
    const chosen = Math.max(0, labels.indexOf(select.value));
    select.replaceChildren(...labels.map((label, i) => new Option(label, label, false, i === chosen)));
    return chosen;
  };
  const itemsOf = ({ prompts, before, after }: BrowsedCondition) =>
    data.prompts[prompts].map((prompt, i) => {
      const flip = Math.sign(after.correct[i] - before.correct[i]);
      const isTie = [before, after].some(({ correct }) => correct[i] % 1 !== 0);
      return { ...prompt, before: before.p[i], after: after.p[i], change: after.p[i] - before.p[i], flip, isTie };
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
  const line = (item: Item): HTMLElement => {
    const size = Math.abs(item.change).toFixed(3);
    const flip = ["▼ lost", "", "▲ gained"][item.flip + 1] + (item.flip !== 0 && item.isTie ? " (tie)" : "");
    const summary = make(
      "summary",
      "",
      make("span", "question", item.question),
      make("span", "", item.target),
      ...[item.before, item.after].map((p) => make("span", "number", p.toFixed(3))),
      make("span", "number", `${item.change < 0 && Number(size) > 0 ? "−" : "+"}${size}`),
      make("span", item.flip > 0 ? "pass" : "fail", flip),
    );
    const source = make("p", "note", `${item.file}, row ${item.row}. The model read exactly this:`);
    return make("details", "item", summary, source, make("pre", "", item.text));
  };

  const render = (): void => {
    const methods = data.tasks[Number(task?.value ?? 0)];
    const { conditions } =
      methods[
        offer(
          method,
          methods.map((one) => one.method),
        )
      ];
    const chosen =
      conditions[
        offer(
          condition,
          conditions.map(({ label }) => label),
        )
      ];
    const all = itemsOf(chosen);
    const words = search.value.toLowerCase();
    const matching = all
      .filter(filters[filter.value])
      .filter(({ question, text }) => [question, text].some((own) => own.toLowerCase().includes(words)))
      .sort((a, b) => ranks[order.value](a) - ranks[order.value](b));
    const page = matching.slice(0, shown);
    byId("after-name").textContent = chosen.afterName;
    byId("item-list").replaceChildren(...page.map(line));
    byId("item-count").textContent =
      `Of ${all.length} items, ${all.filter(filters.gained).length} flipped to the target and ` +
      `${all.filter(filters.lost).length} away from it. Showing ${page.length} of ${matching.length} that match.`;
    byId("more").hidden = page.length === matching.length;
  };
  for (const control of [task, method, condition, filter, order, search]) {
    control?.addEventListener("input", () => {
      shown = PAGE;
      render();
    });
  }
  byId("more").addEventListener("click", () => {
    shown *= 4;
    render();
  });
  render();
}
