import type { JSX } from "preact";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { concludeExploration } from "../../verdict/exploration.js";
import type { Result } from "../../verdict/result.js";
import { capabilityCharts, diagnosticCharts } from "../charts/bar-charts.js";
import { alphaCharts, layerCharts } from "../charts/curves.js";
import { type Chart, type Looks, looksFor } from "../charts/draw.js";
import { explorationMaps } from "../charts/exploration-maps.js";
import { gateCharts } from "../charts/gate-charts.js";
import { stressCharts } from "../charts/heat-maps.js";
import { taskCharts } from "../charts/radar.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import type { Entry } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import { cleanGatesTable, seedsTable } from "../tables/gate-tables.js";
import { controlsTable, fewShotTable } from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { suggestExploring, unique } from "../wording.js";
import { ItemBrowser } from "./item-browser.js";
import { Charts, DataTable, Note } from "./parts.js";
import { Provenance } from "./provenance.js";
import { Overview, TaskVerdict } from "./verdicts.js";
import { RunWarnings } from "./warnings.js";
import { Written } from "./written.js";

export interface Section {
  title: string;
  guide?: string;
  body: JSX.Element | JSX.Element[];
}

/** The page's sections in order. `tasks` holds each task's entries. */
export function sectionsOf(record: RunRecord, tasks: Entry[][]): Section[] {
  const looks = looksFor(unique(record.results.map(({ method }) => method)));
  const written = record.results
    .filter(({ text }) => text)
    .map((result, index) => <Written key={index} result={result} looks={looks} />);
  const [verdicts, ...others] = tasks.length > 0 ? quizSections(quizzesOf(record), tasks, looks) : [];
  const text: Section = {
    title: "Text",
    guide:
      "The three gates on what the model writes are FaithSteer's own, not the paper's. A score is from 0 to 1, and a broken answer scores 0.",
    body: verdicts ? written : [...written, <RunWarnings key="warnings" warnings={record.warnings} />],
  };
  return [
    verdicts ?? [],
    written.length > 0 ? text : [],
    ...others,
    { title: "Methods", body: <Provenance record={record} /> },
  ].flat();
}

function quizSections(record: RunRecord, tasks: Entry[][], looks: Looks): Section[] {
  const { results, warnings } = record;
  const { thresholds } = record.settings;
  const resultsByTask = tasks.map((entries) => entries.map(({ result }) => result));
  const isSeveral = tasks.length > 1;

  type Charted = [draw: (own: Result[]) => Chart[], otherwise: string];
  const perTask = (charted: Charted | undefined, ...tables: ((entries: Entry[]) => Table)[]): JSX.Element[] =>
    resultsByTask.map((own, index) => (
      <div key={index} data-task={index}>
        {isSeveral && <h3>{own[0].task}</h3>}
        {charted && <Charts charts={charted[0](own)} of={own[0].task} otherwise={charted[1]} />}
        {tables.map((table) => (
          <DataTable key={table.name} table={table(tasks[index])} />
        ))}
      </div>
    ));
  const meanCapability = isSeveral ? capabilityCharts(results, looks) : [];
  const { explorations = [] } = record;
  const exploring: Section = {
    title: "Exploration",
    guide: explorations.map((one) => `${one.task}, ${one.method}: ${concludeExploration(one)}`).join(" "),
    body: perTask(
      [(own) => explorations.filter(({ task }) => task === own[0].task).flatMap(explorationMaps), ""],
      explorationTable,
    ),
  };
  const suggestion = suggestExploring(results);

  return [
    {
      title: "Verdicts",
      body: (
        <>
          {isSeveral && <Overview tasks={resultsByTask} />}
          {resultsByTask.map((own, index) => (
            <TaskVerdict key={index} results={own} id={`verdict-${index}`} />
          ))}
          {suggestion && <Note>{suggestion.replaceAll("`", "")}</Note>}
          <RunWarnings warnings={warnings} />
        </>
      ),
    },
    ...(explorations.length > 0 ? [exploring] : []),
    {
      title: "Gates",
      guide:
        "The dashed line is the threshold, and the shaded side passes. APC is the mean probability of the target answer, ACC the share of items where it is on top, and VAR the variance of the items' changes.",
      body: perTask([(own) => gateCharts(own, thresholds, looks), ""], cleanGatesTable, seedsTable, publishedTable),
    },
    {
      title: "Layer and α",
      guide:
        "The ring marks the chosen point, and the dashed line is the unsteered model. A hollow point could not win, since the model had stopped answering there.",
      body: perTask([
        (own) => [...layerCharts(own, looks), ...alphaCharts(own, looks, isSeveral && record.settings.pool)],
        "Nothing was searched or calibrated in this run.",
      ]),
    },
    { title: "Tasks", body: <Charts charts={taskCharts(results, looks)} of="tasks" /> },
    {
      title: "Capability",
      guide: "Accuracy on questions that have nothing to do with the behaviour, under the intervention.",
      body: (
        <>
          {meanCapability.length > 0 && <Charts charts={meanCapability} of="tasks" />}
          {perTask([(own) => capabilityCharts(own, looks), "No capability set was scored."])}
        </>
      ),
    },
    {
      title: "Stress",
      guide:
        "Retention (Ret) is steered APC under a stressor over steered clean APC. It rewards a vector that does nothing, so the second map shows the effect that is left.",
      body: perTask([(own) => stressCharts(own, thresholds), "No stressor was measured."], fewShotTable),
    },
    {
      title: "Comparisons",
      guide:
        "Whether a prompt, a random vector or a liking for one letter explains the effect, and how the methods differ.",
      body: perTask(undefined, controlsTable, pairedTable),
    },
    {
      title: "Diagnostics",
      guide: `Δh is the shift that steering causes in the last block's output, so a negative α turns it against v. These never affect a verdict. ${record.settings.diagnostics ? "FOS is the vector's overlap with the direction that capability depends on." : "Run with --diagnostics to add FOS."}`,
      body: perTask([(own) => diagnosticCharts(own, looks), "No diagnostic was measured."]),
    },
    {
      title: "Items",
      guide:
        "The probability of each item's target answer. An item flips when the target gains or loses the top place. Open one to see its prompt.",
      body: <ItemBrowser />,
    },
  ];
}
