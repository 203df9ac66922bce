import type { JSX } from "preact";
import { GATE_NAMES, GATES } from "../../evidence/result.js";
import { pointsAway } from "../../protocol/as-asked.js";
import { settingsSchema } from "../../settings/settings.js";
import { shownDirection } from "../../vectors/shown-direction.js";
import { decisive, headlineOf } from "../../verdict/decision.js";
import { chatSideBySide } from "../browser/chat-side-by-side.js";
import { colourTokens } from "../browser/colour-tokens.js";
import { type PlaySetup, playControls } from "../browser/play-controls.js";
import { strengthChart } from "../charts/strength-chart.js";
import { describeEffect } from "../page/decision.js";
import { Folded, Note, Picker } from "../page/parts.js";
import { renderDocument, ThemeButton } from "../page/shell.js";
import { Defined, Message } from "../page/terms.js";
import { Chip } from "../page/verdicts.js";
import { Said } from "../page/written.js";
import { SIGN_LEGEND } from "../standing.js";
import { describeJudged, exact } from "../wording.js";
import { type PlayRow, rivalOf, sliderOf, strengthsOf } from "./row.js";
import { PLAY_STYLE } from "./style.js";

interface PlaygroundOptions {
  model: string;
  rows: PlayRow[];
  /** The file to which a kept conversation is added. */
  keptFile: string;
  hasReport: boolean;
}

const SCRIPT = `(${chatSideBySide})((${playControls})(), (${colourTokens})());`;
// This is the highest that an OpenAI request may ask for.
const MOST_TEMPERATURE = 2;

/** A page on which to chat with the unsteered model, a row of a run and the rival prompt. The first row starts chosen. */
export function renderPlayground({ model, rows, keptFile, hasReport }: PlaygroundOptions): string {
  const run = rows.find(({ judged }) => judged)?.judged?.run;
  const { maxTokens, ...settings } = run?.settings ?? settingsSchema.parse({});
  const temperature = Math.min(MOST_TEMPERATURE, settings.temperature);
  const setup: PlaySetup = {
    sampling: { max_tokens: maxTokens, temperature },
    rows: rows.map((row) => {
      const { label, models, command, judged, vector } = row;
      const [alpha, system] = [vector.alpha ?? 0, vector.system];
      return {
        label,
        models,
        command,
        alpha,
        system,
        isJudged: Boolean(judged),
        rival: rivalOf(row),
        ...sliderOf(row),
      };
    }),
  };
  const others = run?.results.filter(({ versus }) => versus).map(({ method }) => method) ?? [];
  const forEachRow = (show: (row: PlayRow) => JSX.Element | undefined | false): JSX.Element[] =>
    rows.map((row, index) => (
      <div key={index} data-row={index} hidden>
        {show(row)}
      </div>
    ));
  const body = (
    <>
      <header>
        <div>
          <p class="brand">FaithSteer playground</p>
          <h1>{model}</h1>
        </div>
        {hasReport && <a href="report">Read the report</a>}
        <ThemeButton />
      </header>
      <noscript>The playground needs JavaScript.</noscript>
      <main class="needs-script" data-setup={JSON.stringify(setup)}>
        <aside aria-label="Steering">
          <div class="card">
            <Picker name="row" label="Row" options={[...rows.map(({ label }) => label).entries()]} />
            {others.length > 0 && <Note>{`The row ${others[0]} is another model, so it is not here.`}</Note>}
            {forEachRow((row) => (
              <Strength row={row} />
            ))}
            <div id="strength">
              <input type="range" name="slider" aria-label="Strength" autocomplete="off" />
              <div class="controls">
                <label>
                  Strength α <input type="number" name="alpha" step="any" required autocomplete="off" />
                </label>
                <button type="button" id="back" />
              </div>
            </div>
          </div>
          <div class="card decision undecided" id="not-judged" hidden>
            <p class="advice">Not judged</p>
            <p>
              No verdict covers this setting. To judge it, run <code />
            </p>
          </div>
          {forEachRow((row) => row.judged && <Standing {...row.judged} />)}
        </aside>
        <section aria-label="Chat">
          <div class="card">
            <label class="wide">
              Rival prompt{" "}
              <textarea
                name="rival"
                rows={1}
                placeholder="A system prompt that asks for the behaviour"
                autocomplete="off"
              />
            </label>
            <p class="note" id="rival-note" />
            {forEachRow((row) => (
              <AboutColours row={row} />
            ))}
            <p class="note" id="scale" hidden>
              Less of the direction <b /> <span class="ramp" /> <b /> more of it. No colour stands for <b />, the median
              of the unsteered tokens.
            </p>
          </div>
          <div id="turns" />
          <form class="card">
            <label class="wide">
              Your message{" "}
              <textarea name="message" rows={2} placeholder="Enter sends it, and Shift+Enter starts a new line." />
            </label>
            <div class="controls">
              <button type="submit">Send</button>
              <button type="button" id="stop">
                Stop
              </button>
              <button type="button" id="clear">
                New conversation
              </button>
              <label>
                Seed <input type="number" name="seed" min="0" max="1000000000" value="0" required autocomplete="off" />
              </label>
            </div>
            <Note>
              {`All three answers get the same sampling noise, at a temperature of ${temperature}, and have up to ${maxTokens} tokens. `}
              To judge the conversations that you keep, give a run <code class="flag">--questions</code>{" "}
              <code>{keptFile}</code>
            </Note>
            <output id="status" class="note" />
          </form>
        </section>
      </main>
    </>
  );
  return renderDocument({
    title: `FaithSteer playground: ${model}`,
    script: SCRIPT,
    style: PLAY_STYLE,
    isServed: true,
    body,
  });
}

function Strength({ row }: { row: PlayRow }): JSX.Element {
  const { vector, judged, models } = row;
  const strengths = models.length === 1 && strengthsOf(row);
  return (
    <>
      {judged && (
        <Note>{`The run judged it on “${judged.result.task}” with this setting: ${describeJudged(judged.result)}.`}</Note>
      )}
      {strengths && (
        <div class="curve">
          <div
            dangerouslySetInnerHTML={{
              __html: strengthChart(strengths, sliderOf(row).domain, judged && vector.alpha).svg,
            }}
          />
          <span class="cursor" />
        </div>
      )}
    </>
  );
}

function Standing({ result }: NonNullable<PlayRow["judged"]>): JSX.Element {
  const verdict = decisive(result);
  const { advice, reason } = result.decision;
  return (
    <div class={`card decision ${advice}`}>
      <small>{`The decision${result.alpha === null ? "" : ` at α = ${exact(result.alpha)}`}, on ${verdict.scorer ? "written answers" : "multiple-choice items, and not on written answers"}`}</small>
      <p class="advice">{headlineOf({ ...result.decision, method: result.method })}</p>
      <p>
        <Message text={reason} />
      </p>
      <p class="gates">
        {GATES.map((gate) => (
          <Chip key={gate} verdict={verdict} gate={gate} label={GATE_NAMES[gate]} />
        ))}
      </p>
      <Note>{SIGN_LEGEND}</Note>
      <Note>
        <Defined text={describeEffect(verdict)} />
      </Note>
    </div>
  );
}

function AboutColours({ row: { vector, models } }: { row: PlayRow }): JSX.Element {
  const { layer, meaning } = shownDirection(vector);
  const sentences = [
    `Each token is coloured by its projection on ${models.length > 1 ? "the first vector" : meaning} at layer ${layer}, as the unsteered model reads the answer.`,
    vector.lowRank && "A low-rank edit has no single direction, so this shows only a part of what it does.",
    pointsAway(vector) && "The direction points away from the behaviour, since the row lowers it.",
    "Point at a token, or use the arrow keys in an answer, to see its value.",
  ];
  return (
    <>
      {vector.system && (
        <Folded summary="All three answers have the deployment's system prompt">
          <Said text={vector.system} />
        </Folded>
      )}
      <Note>{sentences.filter(Boolean).join(" ")}</Note>
    </>
  );
}
