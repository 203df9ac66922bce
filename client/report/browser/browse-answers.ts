// The page holds this function's text, so it can use nothing from outside its own body.
import type { searchFor as SearchFor } from "./search-for.js";

/** Filters, searches and sorts each list of written answers. */
export function browseAnswers(searchFor: typeof SearchFor): void {
  const FIRST = 5;
  for (const list of document.querySelectorAll<HTMLElement>("[data-answers]")) {
    const find = <T extends HTMLElement = HTMLInputElement>(selector: string): T => list.querySelector(selector) as T;
    const [condition, filter, order, search] = ["condition", "filter", "order", "search"].map((name) =>
      find(`[name=${name}]`),
    );
    const [body, count, more] = ["tbody", "output", ".show-all"].map(find<HTMLElement>);
    const rows = [...body.querySelectorAll("tr")];
    const textOf = (row: HTMLElement): string =>
      [...row.querySelectorAll("p, small")].map((part) => part.textContent).join(" ");
    const rankOf = (row: HTMLElement): number => Number(order.value) * Number(row.dataset.change);
    let shown = FIRST;

    const render = (): void => {
      const matches = searchFor(search.value);
      const wanted = rows.filter(
        (row) => (filter.value === "all" || row.querySelector(".chip")) && matches(textOf(row)),
      );
      const matching = wanted
        .filter((row) => ["all", row.dataset.condition].includes(condition?.value ?? "all"))
        .sort((a, b) => rankOf(b) - rankOf(a));
      // Paper has no button, so it gets them all.
      for (const [place, row] of matching.entries()) row.classList.toggle("print-only", place >= shown);
      body.replaceChildren(...matching);
      const others = wanted.length - matching.length;
      count.textContent = `Pairs that match: ${matching.length}${others > 0 ? `, and ${others} under other conditions` : ""}.`;
      more.hidden = matching.length <= shown;
      more.textContent = `Show all ${matching.length}`;
    };
    list.addEventListener("input", render);
    more.addEventListener("click", () => {
      shown = rows.length;
      render();
    });
    render();
  }
}
