// For the CLI only: the pages that `play` serves. The charting library is slow to load, so they have their own entry.
export { loadPrompts } from "../record/prompt-file.js";
export { renderPage } from "../report/page/page.js";
export { renderPlayground } from "../report/play/playground.js";
export type { PlayRow } from "../report/play/row.js";
