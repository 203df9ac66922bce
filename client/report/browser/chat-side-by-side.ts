// The page holds this function's text, so it can use nothing from outside its own body.
import type { Colour } from "./colour-tokens.js";
import type { Column } from "./play-controls.js";

interface Answer extends Record<"title" | "text" | "note" | "readout", HTMLElement> {
  /** Its text, and the request that wrote it. */
  written?: { content: string; key: string };
  colouredBy?: string;
}

type Message = { role: string; content: string };

/** Has each column answer every question, after its own earlier answers. Text only ever goes in as text nodes. */
export function chatSideBySide(columnsNow: () => Column[], colour: Colour): void {
  const find = <T extends HTMLElement = HTMLInputElement>(selector: string): T => document.querySelector(selector) as T;
  const make = (tag: string, className: string, ...children: (Node | string)[]): HTMLElement => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const button = (label: string, onclick: () => unknown): HTMLElement =>
    Object.assign(make("button", "", label), { onclick });
  const message = find("[name=message]");
  const turns: { question: string; answers: Answer[] }[] = [];
  const running = new Map<number, { key: string; stop: AbortController }>();

  const post = async (path: string, body: object, signal?: AbortSignal): Promise<Response> => {
    const headers = { "content-type": "application/json" };
    // The address may hold a user's name, which a request's own must not.
    const url = new URL(path, location.origin + location.pathname);
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal });
    if (response.ok) return response;
    const said = await response.json().catch(() => ({}));
    throw new Error(said.error?.message ?? `The server answered with status ${response.status}.`);
  };
  // A browser reports a failed connection as a TypeError, in words of its own.
  const explain = (error: unknown): string =>
    error instanceof TypeError
      ? "The server cannot be reached. Is faithsteer play still running?"
      : (error as Error).message;
  const stream = async ({ text, note }: Answer, request: object, signal: AbortSignal): Promise<void> => {
    const { body } = await post("v1/chat/completions", { ...request, stream: true }, signal);
    const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { value, done } = await reader.read();
      signal.throwIfAborted();
      if (done) throw new TypeError();
      const events = (rest + value).split("\n\n");
      rest = events.pop() as string;
      for (const event of events) {
        if (event === "data: [DONE]") return;
        const { error, fired, choices } = JSON.parse(event.slice("data: ".length));
        if (error) throw new Error(error.message);
        text.append(choices[0].delta.content ?? "");
        const acted = fired && Object.values(fired).includes(true);
        const condition =
          fired && (acted ? "The condition fired." : "The condition did not fire, so this answer is not steered.");
        const cut = choices[0].finish_reason === "length" && "It was cut off at the token limit.";
        note.textContent = [condition, cut].filter(Boolean).join(" ");
      }
    }
  };

  const answerAll = async (
    place: number,
    { title, systems, request, colouredBy }: Column,
    signal: AbortSignal,
  ): Promise<void> => {
    const key = JSON.stringify([systems, request]);
    const reset = (answer: Answer, note: string): void => {
      Object.assign(answer, { written: undefined, colouredBy: undefined });
      for (const part of [answer.text, answer.readout]) part.replaceChildren();
      answer.note.textContent = request ? note : "Write a rival prompt above to see its answer.";
    };
    for (const { [place]: answer } of turns.map(({ answers }) => answers)) {
      answer.title.textContent = title;
      if (answer.written?.key !== key) reset(answer, "It waits for the answer before it.");
    }
    const messages: Message[] = [];
    for (const [turn, { question, answers }] of request ? turns.entries() : []) {
      const answer = answers[place];
      messages.push({ role: "user", content: question });
      try {
        if (!answer.written) {
          reset(answer, "The model is writing.");
          const all = [...systems.map((content) => ({ role: "system", content })), ...messages];
          // With one seed for all questions, every answer would tend to start with the same words.
          const seed = [...question].reduce(
            (mixed, letter) => (31 * mixed + letter.charCodeAt(0)) % 2 ** 31,
            (request?.seed as number) + turn,
          );
          await stream(answer, { ...request, messages: all, seed }, signal);
          answer.written = { content: answer.text.textContent, key };
          if (!answer.written.content.trim()) answer.note.append(" The answer is empty.");
        }
        messages.push({ role: "assistant", content: answer.written.content });
        if (answer.colouredBy === colouredBy || !answer.written.content.trim()) continue;
        const { tokens } = await (await post("play/tokens", { model: colouredBy, messages }, signal)).json();
        signal.throwIfAborted();
        colour(answer.text, answer.readout, tokens);
        answer.colouredBy = colouredBy;
      } catch (error) {
        if (signal.aborted && signal.reason !== "stopped") return;
        // What was written before a stop stays in the conversation.
        if (signal.aborted && answer.text.textContent) answer.written ??= { content: answer.text.textContent, key };
        const said = signal.aborted ? "It was stopped. " : make("span", "fail", `${explain(error)} `);
        const again = (): void => {
          for (const later of turns.slice(turn)) later.answers[place].written = undefined;
          running.get(place)?.stop.abort();
          running.delete(place);
          message.focus({ preventScroll: true });
          update([place]);
        };
        return answer.note.replaceChildren(said, button("Write it again", again));
      }
    }
  };

  const showState = (): void => {
    find("#stop").ariaDisabled = `${running.size === 0}`;
    find("#status").textContent = running.size > 0 ? "The model is writing." : "";
  };
  /** A column starts again only if what it is asked has changed. One that is at work finds a new question itself. */
  const update = (places: number[] = [0, 1, 2]): void => {
    const columns = columnsNow();
    for (const place of places) {
      const own = { key: JSON.stringify(columns[place]), stop: new AbortController() };
      if (running.get(place)?.key === own.key) continue;
      running.get(place)?.stop.abort();
      running.set(place, own);
      answerAll(place, columns[place], own.stop.signal).then(() => {
        if (running.get(place) === own) running.delete(place);
        showState();
      });
    }
    showState();
  };
  const stopAll = (reason: string): void => {
    for (const { stop } of running.values()) stop.abort(reason);
    running.clear();
  };

  /** The earlier answers that are kept are the unsteered ones, which favour no row of a later run. */
  const keep = async (count: number, note: HTMLElement): Promise<void> => {
    const messages = turns
      .slice(0, count)
      .flatMap(({ question, answers }) => [
        { role: "user", content: question },
        { role: "assistant", content: answers[0].written?.content },
      ])
      .slice(0, -1);
    try {
      if (!messages.every(({ content }) => content?.trim()))
        throw new Error("It needs the unsteered answers before it.");
      const { file, isNew } = await (await post("play/keep", { messages })).json();
      note.textContent = isNew ? `It was added to ${file}.` : `It is already in ${file}.`;
    } catch (error) {
      note.replaceChildren(make("span", "fail", `It was not kept. ${explain(error)}`));
    }
  };

  find("form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (!message.value.trim()) return;
    const answers = columnsNow().map(({ title }): Answer => {
      const note = make("p", "note", "It waits for the answer before it.");
      return { title: make("h2", "", title), text: make("p", "said"), note, readout: make("output", "note") };
    });
    const count = turns.push({ question: message.value, answers });
    const kept = make("output", "note");
    const asked = make(
      "div",
      "asked",
      make("p", "said", message.value),
      kept,
      button("Keep this prompt", () => keep(count, kept)),
    );
    const boxes = answers.map(({ title, text, note, readout }) => make("div", "answer", title, text, note, readout));
    find("#turns").append(make("div", "card", asked, make("div", "answers", ...boxes)));
    message.value = "";
    asked.scrollIntoView({ block: "center" });
    update();
  });
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    message.form?.requestSubmit();
  });
  find("main").addEventListener("change", ({ target }) => target !== message && update());
  find("#stop").addEventListener("click", () => stopAll("stopped"));
  find("#clear").addEventListener("click", () => {
    stopAll("cleared");
    turns.length = 0;
    find("#turns").replaceChildren();
    find("#scale").hidden = true;
  });
  showState();
}
