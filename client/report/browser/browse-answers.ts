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
      [...row.querySelectorAll(":is(p, small):not(.earlier *)")].map((part) => part.textContent).join(" ");
    const rankOf = (row: HTMLElement): number => {
      const [figure, sign] = order.value.split(" ");
      // An answer with no score comes last in either order.
      return row.dataset[figure] === "" ? -2 : Number(sign) * Number(row.dataset[figure]);
    };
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
      const found = matching.length === 1 ? "1 pair of answers matches" : `${matching.length} pairs of answers match`;
      count.textContent = `${found}${others > 0 ? `, and ${others} more under other prompts` : ""}.`;
      more.hidden = matching.length <= shown;
      more.textContent = `Show all ${matching.length}`;
    };
    list.addEventListener("input", render);
    more.addEventListener("click", () => {
      // The button goes away, so the focus moves to the first row that it showed.
      const next = body.children[shown] as HTMLElement;
      shown = rows.length;
      render();
      next.tabIndex = -1;
      next.focus({ preventScroll: true });
    });
    render();
  }
}
