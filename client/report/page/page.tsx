import { hash } from "node:crypto";
import type { JSX } from "preact";
import { renderToString } from "preact-render-to-string";
import { groupBy, unique } from "../../base/records.js";
import { verdictsOf } from "../../readouts/parts.js";
import type { PromptSet } from "../../record/prompt-file.js";
import type { RunRecord } from "../../record/run-record.js";
import { browseAnswers } from "../browser/browse-answers.js";
import { browseItems } from "../browser/browse-items.js";
import { followTask } from "../browser/follow-task.js";
import { packItemData } from "../browser/item-data.js";
import { startControls } from "../browser/page-controls.js";
import { searchFor } from "../browser/search-for.js";
import { list, quoted } from "../wording.js";
import { Note, Picker } from "./parts.js";
import { type Section, sectionsOf } from "./sections.js";
import { STYLE } from "./style.js";
import { Legend } from "./terms.js";
import { Marks } from "./verdicts.js";

const SCRIPT = `const searchFor = ${searchFor};
(${startControls})();
(${browseAnswers})(searchFor);
(${followTask})();
if (document.querySelector("#item-list")) (${browseItems})(searchFor);`;
// The page can fetch nothing, and can run no script but ours.
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${hash("sha256", SCRIPT, "base64")}'`;

/** A run's report, as one HTML document that needs no other file. */
export function renderPage(record: RunRecord, prompts: PromptSet[]): string {
  const { model, results, settings } = record;
  const names = unique(results.map(({ task }) => task));
  const tasks = groupBy(verdictsOf(results), ({ task }) => [task]);
  const methods = unique(results.map(({ method }) => method));
  const sections = sectionsOf(record, tasks).map((section) => ({
    ...section,
    id: section.title.split(" ")[0].toLowerCase(),
  }));
  const itemData = packItemData(tasks, prompts);

  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content={POLICY} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`FaithSteer: ${model.model}`}</title>
        <link rel="icon" href="data:," />
        <style dangerouslySetInnerHTML={{ __html: STYLE }} />
      </head>
      <body>
        <header>
          <p class="brand">FaithSteer report</p>
          <h1>
            {model.model} <Marks results={tasks.flat()} />
          </h1>
          <Note>
            {list(methods)} on {names.length > 3 ? `${names.length} tasks` : list(names.map(quoted))} ·{" "}
            {model.precision} · seed {settings.seed}
          </Note>
        </header>
        <div class="bar">
          <nav>
            {sections.map(({ id, title }) => (
              <a key={id} href={`#${id}`}>
                {title}
              </a>
            ))}
          </nav>
          <div class="tools needs-script">
            {tasks.length > 1 && <Picker name="task" label="Task" options={[...names.entries()]} />}
            <button type="button" id="theme" aria-label="Switch between light and dark">
              ◐ Theme
            </button>
          </div>
        </div>
        <main>{sections.map(renderSection)}</main>
        <script type="application/octet-stream" id="item-data">
          {itemData}
        </script>
        <script dangerouslySetInnerHTML={{ __html: SCRIPT }} />
      </body>
    </html>
  );
  return `<!doctype html>\n${renderToString(page)}\n`;
}

function renderSection({ id, title, guide, body }: Section & { id: string }): JSX.Element {
  const markup = renderToString(
    <>
      <h2>{title}</h2>
      {guide && <Note>{guide}</Note>}
      {body}
    </>,
  );
  return (
    <section key={id} id={id}>
      <div dangerouslySetInnerHTML={{ __html: markup }} />
      <Legend markup={markup} />
    </section>
  );
}
