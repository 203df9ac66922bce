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
import { searchFor } from "../browser/search-for.js";
import { list } from "../wording.js";
import { Folded, Note, Picker } from "./parts.js";
import { type Section, sectionsOf } from "./sections.js";
import { renderDocument, ThemeButton } from "./shell.js";
import { Legend, meaningsIn } from "./terms.js";
import { Marks } from "./verdicts.js";

const SCRIPT = `const searchFor = ${searchFor};
(${browseAnswers})(searchFor);
(${followTask})();
if (document.querySelector("#item-list")) (${browseItems})(searchFor);`;
const MOST_NAMED_TASKS = 3;

/** A run's report, as one HTML document that needs no other file. */
export function renderPage(record: RunRecord, prompts: PromptSet[]): string {
  const { model, results, settings } = record;
  const names = unique(results.map(({ task }) => task));
  const subject = names.length > MOST_NAMED_TASKS ? `${names.length} tasks` : names.join(" · ");
  const tasks = groupBy(verdictsOf(results), ({ task }) => [task]);
  const methods = unique(results.map(({ method }) => method));
  const sections = sectionsOf(record, tasks).map((section) => ({
    ...section,
    id: section.title.split(" ")[0].toLowerCase(),
  }));
  const body = (
    <>
      <header>
        <p class="brand">FaithSteer report</p>
        <h1>
          {subject} <Marks results={tasks.flat()} />
        </h1>
        <Note>{`This run judged ${list(methods)} on ${model.model} in ${model.precision}, with seed ${settings.seed}.`}</Note>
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
          <ThemeButton />
        </div>
      </div>
      <main>{sections.map(renderSection)}</main>
      <script type="application/octet-stream" id="item-data">
        {packItemData(tasks, prompts)}
      </script>
    </>
  );
  return renderDocument({ title: `FaithSteer: ${subject}, on ${model.model}`, script: SCRIPT, body });
}

/** A section that introduces names lists its terms in the open. The others fold their lists. */
function renderSection({ id, title, guide, body, names = [] }: Section & { id: string }): JSX.Element {
  const markup = renderToString(
    <>
      <h2>{title}</h2>
      {guide && <Note>{guide}</Note>}
      {body}
    </>,
  );
  const meanings = [...new Map([...names, ...meaningsIn(markup)])];
  const legend = <Legend meanings={meanings} />;
  return (
    <section key={id} id={id} tabIndex={-1}>
      <div dangerouslySetInnerHTML={{ __html: markup }} />
      {meanings.length > 0 && (
        <div class="legend">
          {names.length > 0 || id === "decision" ? legend : <Folded summary="What the terms mean">{legend}</Folded>}
        </div>
      )}
    </section>
  );
}
