/** Runs in the page. It lists the text that is outside its box or the page, too small to read, or under a button. */
export function findCutOff(): string[] {
  const LEAST_FONT = 9;
  const found = new Set<string>();
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) found.add("the page scrolls sideways");
  const range = document.createRange();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const parent = texts.currentNode.parentElement;
    if (!texts.currentNode.textContent.trim() || !parent.checkVisibility() || parent.closest("option, title")) continue;
    // A closed item ends in an ellipsis, and a stacked table's head is there for screen readers.
    const isElided = parent.matches(".question") && getComputedStyle(parent).whiteSpace === "nowrap";
    if (isElided || parent.closest("thead")?.clientWidth === 1) continue;
    range.selectNodeContents(texts.currentNode);
    const text = range.getBoundingClientRect();
    const say = (fault: string) =>
      found.add(`${fault}: ${parent.closest("section")?.id}, ${texts.currentNode.textContent.slice(0, 40)}`);
    const chart = parent.closest("svg");
    const box = (
      chart ?? parent.closest("td, th, .item-line > *, .figures > *, .card, figure, body")
    ).getBoundingClientRect();
    // The space at the end of a wrapped line may hang over.
    const slack = getComputedStyle(parent).whiteSpace === "pre-wrap" ? 8 : 1;
    if (text.left < box.left - 1 || text.right > Math.min(box.right + slack, width)) say("cut off");
    if (!chart) continue;
    if (text.top < box.top - 1 || text.bottom > box.bottom + 1) say("cut off");
    const scale = chart.clientWidth / chart.viewBox.baseVal.width;
    if (scale * Number.parseFloat(getComputedStyle(parent).fontSize) < LEAST_FONT) say("too small");
    const button = chart.closest("figure")?.querySelector("button").getBoundingClientRect();
    if (button && text.right > button.left && text.left < button.right && text.top < button.bottom - 2) say("covered");
  }
  for (const grid of document.querySelectorAll(".grid")) {
    if (grid.scrollWidth > grid.clientWidth + 1) found.add(`a table scrolls: ${grid.textContent.slice(0, 40)}`);
  }
  return [...found];
}
