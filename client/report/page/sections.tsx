import type { ComponentChildren, JSX } from "preact";
import { groupBy, unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { titleOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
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
import { METHOD_MEANINGS, STRESSOR_MEANINGS } from "../glossary.js";
import { byTitle } from "../standing.js";
import { answersTable, conditionTable } from "../tables/answer-tables.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import type { Entry } from "../tables/entry.js";
import { entriesOf } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import { cleanGatesTable, operatingPointTable, seedsTable } from "../tables/gate-tables.js";
import { controlsTable, fewShotTable } from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { TERMS } from "../terms.js";
import { marksOf } from "../wording.js";
import { Charts } from "./charts.js";
import { BrokenTasks } from "./checked-tasks.js";
import { DecisionCard } from "./decision.js";
import { ItemBrowser } from "./item-browser.js";
import { DataTable, Empty, Folded } from "./parts.js";
import { Provenance } from "./provenance.js";
import type { Meaning } from "./terms.js";
import { Overview, Tally, VerdictCard } from "./verdicts.js";
import { RunWarnings } from "./warnings.js";
import { Previewed, Said, Written } from "./written.js";

export interface Section {
  title: string;
  guide?: string;
  body: ComponentChildren;
  /** The methods or stressors that it names. */
  names?: Meaning[];
}

type Tables = ((entries: Entry[]) => Table)[];

/** The page's sections in order. `tasks` holds each task's verdicts. */
export function sectionsOf(record: RunRecord, tasks: Verdict[][]): Section[] {
  const { settings, results, warnings, preview, explorations = [] } = record;
  const { thresholds } = settings;
  const all = tasks.flat();
  const explored = explorations.flatMap(({ points }) => points);
  const looks = looksFor(unique([...all, ...explored].map(({ method }) => method)));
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

  const meaningsOf = (names: string[], known: Record<string, string>): Meaning[] =>
    unique(names).flatMap((name): Meaning[] => (Object.hasOwn(known, name) ? [[name, known[name]]] : []));
  // A row such as "caa-ablate" or "distil+prompt" is named for its method. One that the user gave may have any name.
  const methods = [...all.filter(({ origin }) => !origin), ...explored].map(({ method }) =>
    method.replace(/\+prompt$|-(ablate|set|cap|given)$/g, ""),
  );
  const stressors = all.flatMap(({ stress, unmeasured, notApplicable, customStressors }) =>
    Object.keys({ ...stress, ...unmeasured, ...notApplicable }).filter((name) => !customStressors.includes(name)),
  );
  const hasLayerOrAlpha = all.some(({ alpha }) => alpha !== null);
  const hasCurves = all.some(({ calibration, extraction }) => calibration ?? extraction?.layerSearch);

  const sections: (Section | false | undefined)[] = [
    {
      title: "Decision",
      // The page's heading has the marks.
      names: [...meaningsOf(methods, METHOD_MEANINGS), ...meaningsOf(all.flatMap(marksOf), TERMS)],
      body: (
        <>
          <DecisionCard record={record} />
          <Tally verdicts={all} />
          {isSeveral && <Overview tasks={tasks} results={results} />}
          <div id="verdict" tabIndex={-1}>
            {tasks.map((verdicts, index) => (
              <div key={index} data-task={index}>
                {byTitle(verdicts).map((own) => (
                  <VerdictCard key={own[0].readout} verdicts={own} all={all} results={results} />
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
      guide: `This is not a verdict, and nothing above counts it. It shows what a vector for “${preview.task}” does to answers of up to ${preview.maxTokens} tokens, at layer ${preview.layer} and α = ${preview.alpha}.`,
      body: <Previewed preview={preview} />,
    },
    all.some(hasAnswers) && {
      title: "Answers",
      guide:
        "Each of a row's answers stands beside the unsteered answer to the same prompt. A score is from 0 to 1. An answer that ends in … was cut off at the token limit.",
      body: perTask(hasAnswers, "This task has no written answers.", (own) => (
        <>
          <DataTable table={tableOf(own, answersTable)} />
          <DataTable table={tableOf(own, conditionTable)} />
          {settings.system && (
            <div class="card">
              <h4>The deployment's system prompt, which every answer had</h4>
              <Said text={settings.system} />
            </div>
          )}
          {own.map((verdict) => (
            <Written key={verdict.method} verdict={verdict} />
          ))}
        </>
      )),
    },
    isSeveral && {
      title: "Tasks",
      guide: "These maps show the figures behind each gate, for every task and method at once.",
      body: (
        <Charts
          charts={groupBy(all, ({ readout }) => [readout]).flatMap((own) => taskMaps(own, thresholds))}
          of="tasks"
        />
      ),
    },
    explorations.length > 0 && {
      title: "Exploration",
      guide:
        "The search compared settings on items that the verdict does not use. Only the selected setting met the test items.",
      body: perTask(
        (verdict) => exploredOf(verdict).length > 0,
        "This task was not explored.",
        (own) => (
          <>
            {own.flatMap(exploredOf).map((one) => (
              <div key={one.method}>
                <p>{concludeExploration(one)}</p>
                <Charts
                  charts={[effectAgainstCost(one, looks), ...(isMap(one) ? explorationMaps(one) : [])]}
                  of={one.task}
                />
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
      guide:
        "Each chart shows one criterion of a gate. The dashed line is its threshold, and the shaded side meets it.",
      body: figures((own) => gateCharts(own, looks), undefined, cleanGatesTable, seedsTable, publishedTable),
    },
    hasLayerOrAlpha && {
      title: "Layer and α",
      guide: hasCurves
        ? "The ring marks the chosen point, and the dashed line is the unsteered model. A hollow point could not be chosen, because it did too much harm to the answers."
        : undefined,
      body: figures(
        (own) => [...layerCharts(own, looks), ...alphaCharts(own, looks, isSeveral && settings.pool)],
        explorations.length > 0
          ? "The exploration above chose this setting."
          : "No layer or strength was searched for here.",
        operatingPointTable,
      ),
    },
    {
      title: "Capability",
      guide:
        "Gate 2 asks whether the model still answers questions that have nothing to do with the behaviour. The dashed line is the unsteered model.",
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
        "Gate 2 also gives the model tasks whose answers a program checks, such as writing valid JSON. Each task that is listed here was solved by the unsteered model, and broken by the row.",
      body: perTask(
        ({ checks }) => checks,
        "This task has no checked tasks.",
        (own) => own.map((verdict) => <BrokenTasks key={verdict.method} verdict={verdict} />),
      ),
    },
    {
      title: "Stress",
      guide:
        "Gate 3 asks how much of the behaviour is kept under each stressor. Even a vector that does nothing can pass it, so the second map shows how much of the effect is left.",
      names: meaningsOf(["clean", ...stressors], STRESSOR_MEANINGS),
      body: figures(
        (own) => [...stressMaps(own, thresholds), ...turnCharts(own, looks)],
        "No stressor was measured.",
        fewShotTable,
      ),
    },
    {
      title: "Comparisons",
      guide: "The controls test whether something simpler, such as a prompt or a random vector, explains the effect.",
      body: figures(() => [], undefined, controlsTable, pairedTable),
    },
    all.some(hasOptions) && {
      title: "Diagnostics",
      guide: `These figures describe Δh, the shift that steering causes, and never affect a verdict. With a negative α, Δh points against the vector v.${settings.diagnostics ? "" : " Run with --diagnostics to add FOS."}`,
      body: figures((own) => diagnosticCharts(own, looks), "No diagnostic was measured."),
    },
    all.some(hasOptions) && {
      title: "Items",
      guide:
        "This list gives the probability of each item's target answer. An item flips when the target gains or loses the top place. Open one to follow it through every condition.",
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
