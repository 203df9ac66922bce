// The page holds this function's text, so it can use nothing from outside its own body.

/** Searches and sorts each list of written answers. */
export function browseAnswers(): void {
  for (const list of document.querySelectorAll<HTMLElement>("[data-answers]")) {
    const body = list.querySelector("tbody") as HTMLElement;
    const rows = [...body.querySelectorAll("tr")];
    const [search, order] = [list.querySelector("input"), list.querySelector("select")] as [
      HTMLInputElement,
      HTMLSelectElement,
    ];
    list.addEventListener("input", () => {
      const changeOf = (row: HTMLElement): number => Number(order.value) * Number(row.dataset.change);
      for (const row of rows) row.hidden = !row.textContent?.toLowerCase().includes(search.value.toLowerCase());
      body.append(...rows.toSorted((a, b) => changeOf(b) - changeOf(a)));
    });
  }
}
