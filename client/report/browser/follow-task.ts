// The page holds this function's text, so it can use nothing from outside its own body.

/** Keeps the picker, the page and the address on one task. The address ends in #section/task, so Back and reload work. */
export function followTask(): void {
  const picker = document.querySelector<HTMLSelectElement>("[name=task]");
  if (!picker) return;
  const names = [...picker.options].map((option) => encodeURIComponent(option.textContent));
  const sections = [...document.querySelectorAll("section")];
  const addressOf = (section: string): string => `#${section}/${names[picker.selectedIndex]}`;
  const addressed = (): string[] => location.hash.slice(1).split("/");

  const show = (): void => {
    for (const part of document.querySelectorAll<HTMLElement>("[data-task]")) {
      part.classList.toggle("other-task", !part.dataset.task?.split(" ").includes(picker.value));
    }
    for (const link of document.querySelectorAll<HTMLElement>("[data-picks]")) {
      link.ariaCurrent = link.dataset.picks === picker.value ? "true" : null;
    }
    picker.dispatchEvent(new Event("shown"));
  };
  const restore = (): void => {
    picker.selectedIndex = Math.max(0, names.indexOf(addressed()[1]));
    show();
  };
  // The focus follows, as it would after a plain link, so that the next Tab goes on from there.
  const scrollTo = (id: string): void => {
    document.getElementById(id)?.focus({ preventScroll: true });
    document.getElementById(id)?.scrollIntoView();
  };

  picker.addEventListener("change", () => {
    // Tasks differ in length, so the section that is being read is held where it is.
    const reading = sections.findLast((section) => section.getBoundingClientRect().top < innerHeight / 2);
    const top = (): number => reading?.getBoundingClientRect().top ?? 0;
    const before = top();
    show();
    scrollBy(0, top() - before);
    history.replaceState(null, "", addressOf(reading?.id ?? ""));
  });
  for (const link of document.querySelectorAll<HTMLAnchorElement>('a[href^="#"]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      picker.value = link.dataset.picks ?? picker.value;
      // First, so that Back returns to the place as it was.
      history.pushState(null, "", addressOf(link.hash.slice(1)));
      show();
      scrollTo(link.hash.slice(1));
    });
  }
  addEventListener("popstate", restore);
  restore();
  // After Back or a reload, the browser restores the exact place itself.
  const [visit] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (visit?.type === "navigate") scrollTo(addressed()[0]);
}
