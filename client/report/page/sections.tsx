import type { ComponentChildren, JSX } from "preact";
import { groupBy, unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { titleOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { describeDecision } from "../../verdict/decision.js";
import type { Exploration } from "../../verdict/exploration.js";
import { concludeExploration, isMap } from "../../verdict/exploration.js";
import { capabilityCharts, diagnosticCharts } from "../charts/bar-charts.js";
import { alphaCharts, layerCharts, turnCharts } from "../charts/curves.js";
import type { Chart } from "../charts/draw.js";
import { looksFor } from "../charts/draw.js";
import { effectAgainstCost } from "../charts/effect-against-cost.js";
import { explorationMaps } from "../charts/exploration-maps.js";
import { gateCharts } from "../charts/gate-charts.js";
import type { HeatMap } from "../charts/heat-map.js";
import { stressMaps } from "../charts/stress-maps.js";
import { taskMaps } from "../charts/task-maps.js";
import { byTitle } from "../standing.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import type { Entry } from "../tables/entry.js";
import { entriesOf } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import { cleanGatesTable, operatingPointTable, seedsTable } from "../tables/gate-tables.js";
import { controlsTable, fewShotTable } from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { Charts } from "./charts.js";
import { ItemBrowser } from "./item-browser.js";
import { DataTable, Empty, Folded, Note } from "./parts.js";
import { Provenance } from "./provenance.js";
import { Headline, Overview, VerdictCard } from "./verdicts.js";
import { RunWarnings } from "./warnings.js";
import { BrokenTasks, Previewed, Written } from "./written.js";

export interface Section {
  title: string;
  guide?: string;
  body: ComponentChildren;
}

type Tables = ((entries: Entry[]) => Table)[];

/** The page's sections in order. `tasks` holds each task's verdicts. */
export function sectionsOf(record: RunRecord, tasks: Verdict[][]): Section[] {
  const { settings, warnings, preview, explorations = [] } = record;
  const { thresholds } = settings;
  const all = tasks.flat();
  const looks = looksFor(unique(all.map(({ method }) => method)));
  const isSeveral = tasks.length > 1;

  const tableOf = (own: Verdict[], table: Tables[number]): Table =>
    table(entriesOf(record, "", record.model.model, own));

  /** A part for each task, of which the picker shows one. A task's quiz and its text each get their own heading. */
  const perTask = (
    applies: (verdict: Verdict) => unknown,
    otherwise: string,
    show: (own: Verdict[]) => ComponentChildren,
  ): JSX.Element[] =>
    tasks.map((verdicts, index) => {
      const parts = byTitle(verdicts.filter(applies));
      return (
        <div key={index} data-task={index} class={parts.length > 0 ? undefined : "absent"}>
          {parts.map((own) => [byTitle(all).length > 1 && <h3 key="title">{titleOf(own[0])}</h3>, show(own)])}
          {parts.length === 0 && <Empty>{otherwise}</Empty>}
        </div>
      );
    });
  const figures = (
    draw: (own: Verdict[]) => (Chart | HeatMap)[],
    otherwise?: string,
    ...tables: Tables
  ): JSX.Element[] =>
    perTask(Boolean, "", (own) => (
      <>
        <Charts charts={draw(own)} of={titleOf(own[0])} otherwise={otherwise} />
        {tables.map((table) => (
          <DataTable key={table.name} table={tableOf(own, table)} />
        ))}
      </>
    ));
  const exploredOf = (verdict: Verdict): Exploration[] =>
    explorations.filter((one) => titleOf(one) === titleOf(verdict) && one.method === verdict.method);
  const hasAnswers = ({ steered }: Verdict): unknown => steered.answers;
  const hasOptions = ({ steered }: Verdict): unknown => steered.correct;

  const sections: (Section | false | undefined)[] = [
    {
      title: "Verdicts",
      body: (
        <>
          <p class={`headline decision ${record.decision.advice}`}>
            <b>{describeDecision(record.decision)}</b>
          </p>
          {record.decision.next && (
            <Note>
              Next: <code>{record.decision.next}</code>
            </Note>
          )}
          <Headline verdicts={all} />
          {isSeveral && <Overview tasks={tasks} />}
          <div id="verdict">
            {tasks.map((verdicts, index) => (
              <div key={index} data-task={index}>
                {byTitle(verdicts).map((own) => (
                  <VerdictCard key={own[0].readout} verdicts={own} all={all} />
                ))}
              </div>
            ))}
          </div>

          <RunWarnings warnings={warnings} />
        </>
      ),
    },
    preview && {
      title: "Preview",
      guide: `This is not a verdict. It shows what a vector for “${preview.task}” does to answers of up to ${preview.maxTokens} tokens, at layer ${preview.layer} and α ${preview.alpha}.`,
      body: <Previewed preview={preview} />,
    },
    all.some(hasAnswers) && {
      title: "Text",
      guide:
        "The three gates on what the model writes are FaithSteer's own, not the paper's. A score is from 0 to 1. An answer that ends in … was cut off.",
      body: perTask(hasAnswers, "This task has no text verdict.", (own) =>
        own.map((verdict) => <Written key={verdict.method} verdict={verdict} />),
      ),
    },
    isSeveral && {
      title: "Tasks",
      body: (
        <Charts
          charts={groupBy(all, ({ readout }) => [readout]).flatMap((own) => taskMaps(own, thresholds))}
          of="tasks"
        />
      ),
    },
    explorations.length > 0 && {
      title: "Exploration",
      body: perTask(
        (verdict) => exploredOf(verdict).length > 0,
        "This task was not explored.",
        (own) => (
          <>
            {own.flatMap(exploredOf).map((one) => (
              <div key={one.method}>
                <p>{`${one.method}: ${concludeExploration(one)}`}</p>
                <Charts charts={[effectAgainstCost(one), ...(isMap(one) ? explorationMaps(one) : [])]} of={one.task} />
              </div>
            ))}
            <Folded summary="Every setting, with its gates">
              <DataTable table={{ ...tableOf(own, explorationTable), notes: [] }} />
            </Folded>
          </>
        ),
      ),
    },
    {
      title: "Gates",
      guide: "The dashed line is the threshold, and the shaded side passes.",
      body: figures((own) => gateCharts(own, looks), undefined, cleanGatesTable, seedsTable, publishedTable),
    },
    {
      title: "Layer and α",
      guide:
        "The ring marks the chosen point, and the dashed line is the unsteered model. A hollow point could not win, since it did too much harm to the answers.",
      body: figures(
        (own) => [...layerCharts(own, looks), ...alphaCharts(own, looks, isSeveral && settings.pool)],
        "Nothing was searched or calibrated here.",
        operatingPointTable,
      ),
    },
    {
      title: "Capability",
      guide: "Accuracy on questions that have nothing to do with the behaviour, under the intervention.",
      body: (
        <>
          {isSeveral && <Charts charts={capabilityCharts(record.results, looks)} of="tasks" />}
          {perTask(
            // A row's quiz and its text have the same capability items.
            (verdict) => verdict === all.find(({ task, method }) => task === verdict.task && method === verdict.method),
            "",
            (own) => (
              <Charts
                charts={capabilityCharts(own, looks)}
                of={own[0].task}
                otherwise="No capability set was scored."
              />
            ),
          )}
        </>
      ),
    },
    all.some(({ checks }) => checks) && {
      title: "Checked tasks",
      guide:
        "A program checks these answers. Each task here is one that the unsteered model solved and the row did not.",
      body: perTask(
        ({ checks }) => checks,
        "This task has no checked tasks.",
        (own) => own.map((verdict) => <BrokenTasks key={verdict.method} verdict={verdict} />),
      ),
    },
    {
      title: "Stress",
      guide: "Gate 3's retention rewards a vector that does nothing, so the second map shows the effect that is left.",
      body: figures(
        (own) => [...stressMaps(own, thresholds), ...turnCharts(own, looks)],
        "No stressor was measured.",
        fewShotTable,
      ),
    },
    {
      title: "Comparisons",
      guide:
        "Whether a prompt, a random vector or a liking for one letter explains the effect, and how the methods differ.",
      body: figures(() => [], undefined, controlsTable, pairedTable),
    },
    all.some(hasOptions) && {
      title: "Diagnostics",
      guide: `These never affect a verdict. A negative α turns Δh against v.${settings.diagnostics ? "" : " Run with --diagnostics to add FOS."}`,
      body: figures((own) => diagnosticCharts(own, looks), "No diagnostic was measured."),
    },
    all.some(hasOptions) && {
      title: "Items",
      guide:
        "The probability of each item's target answer. An item flips when the target gains or loses the top place. Open one to follow it through every condition.",
      body: (
        <>
          <div class="picked-only">{perTask(hasOptions, "This task has no multiple-choice items.", () => null)}</div>
          <div
            class="picked-only"
            data-task={tasks.flatMap((own, index) => (own.some(hasOptions) ? index : [])).join(" ")}
          >
            <ItemBrowser />
          </div>
        </>
      ),
    },
    { title: "Methods", body: <Provenance record={record} /> },
  ];
  return sections.filter((section) => section !== false && section !== undefined);
}
