import { hash } from "node:crypto";
import { renderToString } from "preact-render-to-string";
import type { PromptSet } from "../../record/prompt-file.js";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { browseAnswers } from "../browser/browse-answers.js";
import { browseItems } from "../browser/browse-items.js";
import { packItemData } from "../browser/item-data.js";
import { startControls } from "../browser/page-controls.js";
import { byTask, entriesOf } from "../tables/entry.js";
import { list, unique } from "../wording.js";
import { Picker } from "./item-browser.js";
import { Note } from "./parts.js";
import { sectionsOf } from "./sections.js";
import { STYLE } from "./style.js";
import { Marks } from "./verdicts.js";

const SCRIPT = `(${startControls})();\n(${browseAnswers})();\nif (document.querySelector("#item-list")) (${browseItems})();`;
// The page can fetch nothing, and can run no script but ours.
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${hash("sha256", SCRIPT, "base64")}'`;

/** A run's report, as one HTML document that needs no other file. */
export function renderPage(record: RunRecord, prompts: PromptSet[]): string {
  const { model, results, settings } = record;
  const tasks = byTask(entriesOf(quizzesOf(record), "", model.model));
  const names = tasks.map(([{ result }]) => result.task);
  const all = unique(results.map(({ task }) => task));
  const methods = unique(results.map(({ method }) => method));
  const sections = sectionsOf(record, tasks).map((section) => ({
    ...section,
    id: section.title.split(" ")[0].toLowerCase(),
  }));
  const itemData = packItemData(
    tasks.map((own) => own.map(({ result }) => result)),
    prompts,
  );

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
            {model.model} <Marks results={quizzesOf(record).results} />
          </h1>
          <Note>
            {list(methods)} on {all.length > 3 ? `${all.length} tasks` : list(all)} · {model.precision} · seed{" "}
            {settings.seed}
          </Note>
        </header>
        <nav>
          {sections.map(({ id, title }) => (
            <a key={id} href={`#${id}`}>
              {title}
            </a>
          ))}
          <span class="spacer" />
          {names.length > 1 && <Picker id="task" label="Task" options={names} />}
          <button type="button" id="theme" class="needs-script" aria-label="Switch between light and dark">
            ◐ Theme
          </button>
        </nav>
        <main>
          {sections.map(({ id, title, guide, body }) => (
            <section key={id} id={id}>
              <h2>{title}</h2>
              {guide && <Note>{guide}</Note>}
              {body}
            </section>
          ))}
        </main>
        <script type="application/octet-stream" id="item-data">
          {itemData}
        </script>
        <script dangerouslySetInnerHTML={{ __html: SCRIPT }} />
      </body>
    </html>
  );
  return `<!doctype html>\n${renderToString(page)}\n`;
}
