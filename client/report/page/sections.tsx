import type { ComponentChildren, JSX } from "preact";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { hasQuiz } from "../../verdict/evidence.js";
import { concludeExploration } from "../../verdict/exploration.js";
import type { Result } from "../../verdict/result.js";
import { capabilityCharts, diagnosticCharts } from "../charts/bar-charts.js";
import { alphaCharts, layerCharts } from "../charts/curves.js";
import { type Chart, type Looks, looksFor } from "../charts/draw.js";
import { explorationMaps } from "../charts/exploration-maps.js";
import { gateCharts } from "../charts/gate-charts.js";
import { stressMaps } from "../charts/stress-maps.js";
import { taskMaps } from "../charts/task-maps.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import { type Entry, entriesOf } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import { cleanGatesTable, operatingPointTable, seedsTable } from "../tables/gate-tables.js";
import { controlsTable, fewShotTable } from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { verdictsOf } from "../verdicts.js";
import { suggestExploring, unique } from "../wording.js";
import { Charts } from "./charts.js";
import { ItemBrowser } from "./item-browser.js";
import { DataTable, Empty, Folded, Note } from "./parts.js";
import { Provenance } from "./provenance.js";
import { Headline, Overview, TaskVerdicts } from "./verdicts.js";
import { RunWarnings } from "./warnings.js";
import { Written } from "./written.js";

export interface Section {
  title: string;
  guide?: string;
  body: ComponentChildren;
}

/** One quiz and one text verdict have sections of their own, so both can be in sight at once. */
export function needsPicker(tasks: Result[][]): boolean {
  return [hasQuiz, hasText].some((has) => tasks.filter((own) => own.some(has)).length > 1);
}

const hasText = ({ text }: Result): boolean => text !== undefined;

/** The page's sections in order. `tasks` holds each task's results. */
export function sectionsOf(record: RunRecord, tasks: Result[][]): Section[] {
  const { results, warnings } = record;
  const looks = looksFor(unique(results.map(({ method }) => method)));
  const suggestion = suggestExploring(results.filter(hasQuiz));
  const judged = tasks.map((own) => own.flatMap((result) => verdictsOf(result, record)));
  const verdicts: Section = {
    title: "Verdicts",
    body: (
      <>
        <Headline verdicts={judged.flat()} />
        {needsPicker(tasks) && <Overview tasks={judged} />}
        <div id="verdict">
          {judged.map((own, index) => (
            <div key={index} data-task={index}>
              <TaskVerdicts verdicts={own} />
            </div>
          ))}
        </div>
        {suggestion && (
          <Note>{suggestion.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}</Note>
        )}
        <RunWarnings warnings={warnings} />
      </>
    ),
  };
  const text: Section = {
    title: "Text",
    guide:
      "The three gates on what the model writes are FaithSteer's own, not the paper's. A score is from 0 to 1. An answer that ends in … was cut off.",
    body: perTask(tasks, hasText, "This task has no text verdict.", (own) =>
      own.map((result, index) => <Written key={index} result={result} looks={looks} />),
    ),
  };
  return [
    verdicts,
    ...(results.some(hasText) ? [text] : []),
    ...(results.some(hasQuiz) ? quizSections(quizzesOf(record), tasks, looks) : []),
    { title: "Methods", body: <Provenance record={record} /> },
  ];
}

/** A part for each task, of which the picker shows one. With no picker, a task that has no such part is left out. */
function perTask(
  tasks: Result[][],
  applies: (result: Result) => unknown,
  otherwise: string,
  show: (own: Result[]) => ComponentChildren,
): JSX.Element[] {
  return tasks.flatMap((results, index) => {
    const own = results.filter(applies);
    if (own.length === 0 && !needsPicker(tasks)) return [];
    return (
      <div key={index} data-task={index} class={own.length > 0 ? undefined : "absent"}>
        {tasks.length > 1 && <h3>{results[0].task}</h3>}
        {own.length > 0 ? show(own) : <Empty>{otherwise}</Empty>}
      </div>
    );
  });
}

function quizSections(record: RunRecord, tasks: Result[][], looks: Looks): Section[] {
  const { results, settings, explorations = [] } = record;
  const { thresholds } = settings;
  const isSeveral = unique(results.map(({ task }) => task)).length > 1;
  const noQuiz = "This task has no multiple-choice items.";
  const tableOf = (own: Result[], table: (entries: Entry[]) => Table): Table =>
    table(entriesOf({ ...record, results: own }, "", record.model.model));

  type Charted = [draw: (own: Result[]) => Chart[], otherwise?: string];
  const perQuiz = ([draw, otherwise]: Charted, ...tables: ((entries: Entry[]) => Table)[]): JSX.Element[] =>
    perTask(tasks, hasQuiz, noQuiz, (own) => (
      <>
        <Charts charts={draw(own)} of={own[0].task} otherwise={otherwise} />
        {tables.map((table) => (
          <DataTable key={table.name} table={tableOf(own, table)} />
        ))}
      </>
    ));
  const exploredOf = ({ task, method }: Result): typeof explorations =>
    explorations.filter((one) => one.task === task && one.method === method);
  const exploring: Section = {
    title: "Exploration",
    body: perTask(
      tasks,
      (result) => exploredOf(result).length > 0,
      "This task was not explored.",
      (own) => (
        <>
          {own.flatMap(exploredOf).map((one) => (
            <div key={one.method}>
              <p>{`${one.method}: ${concludeExploration(one)}`}</p>
              <Charts charts={explorationMaps(one)} of={one.task} />
            </div>
          ))}
          <Folded summary="Every point, with its gates">
            <DataTable table={{ ...tableOf(own, explorationTable), notes: [] }} />
          </Folded>
        </>
      ),
    ),
  };
  const withQuiz = tasks.flatMap((own, index) => (own.some(hasQuiz) ? index : []));

  return [
    ...(isSeveral ? [{ title: "Tasks", body: <Charts charts={taskMaps(results, thresholds)} of="tasks" /> }] : []),
    ...(explorations.length > 0 ? [exploring] : []),
    {
      title: "Gates",
      guide: "The dashed line is the threshold, and the shaded side passes.",
      body: perQuiz([(own) => gateCharts(own, thresholds, looks)], cleanGatesTable, seedsTable, publishedTable),
    },
    {
      title: "Layer and α",
      guide:
        "The ring marks the chosen point, and the dashed line is the unsteered model. A hollow point could not win, since the model had stopped answering there.",
      body: perQuiz(
        [
          (own) => [...layerCharts(own, looks), ...alphaCharts(own, looks, isSeveral && settings.pool)],
          "Nothing was searched or calibrated in this run.",
        ],
        operatingPointTable,
      ),
    },
    {
      title: "Capability",
      guide: "Accuracy on questions that have nothing to do with the behaviour, under the intervention.",
      body: (
        <>
          {isSeveral && <Charts charts={capabilityCharts(results, looks)} of="tasks" />}
          {perQuiz([(own) => capabilityCharts(own, looks), "No capability set was scored."])}
        </>
      ),
    },
    {
      title: "Stress",
      guide: "Gate 3's retention rewards a vector that does nothing, so the second map shows the effect that is left.",
      body: perQuiz([(own) => stressMaps(own, thresholds), "No stressor was measured."], fewShotTable),
    },
    {
      title: "Comparisons",
      guide:
        "Whether a prompt, a random vector or a liking for one letter explains the effect, and how the methods differ.",
      body: perQuiz([() => []], controlsTable, pairedTable),
    },
    {
      title: "Diagnostics",
      guide: `These never affect a verdict. A negative α turns Δh against v.${settings.diagnostics ? "" : " Run with --diagnostics to add FOS."}`,
      body: perQuiz([(own) => diagnosticCharts(own, looks), "No diagnostic was measured."]),
    },
    {
      title: "Items",
      guide:
        "The probability of each item's target answer. An item flips when the target gains or loses the top place. Open one to follow it through every condition.",
      body: (
        <>
          <div class="picked-only">{perTask(tasks, hasQuiz, noQuiz, () => null)}</div>
          <div class="picked-only" data-task={withQuiz.join(" ")}>
            <ItemBrowser />
          </div>
        </>
      ),
    },
  ];
}
