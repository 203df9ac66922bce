// The page holds this function's text, so it can use nothing from outside its own body.

export interface PlaySetup {
  sampling: { max_tokens: number; temperature: number };
  rows: {
    label: string;
    models: string[];
    command: string;
    /** The vector's own α, which is the judged one if the row is judged. */
    alpha: number;
    isJudged: boolean;
    system?: string;
    rival: { text: string; finding?: string };
    domain: [number, number];
    step: number;
  }[];
}

/** One of the three conversations. It has no `request` while there is nothing to ask for. */
export interface Column {
  title: string;
  systems: string[];
  request?: PlaySetup["sampling"] & { model: string; steering?: string[]; seed: number };
  /** The served vector by which its tokens are coloured. */
  colouredBy: string;
}

/** Keeps the slider, the curve and the verdict in step. Its result gives the columns that they ask for now. */
export function playControls(): () => Column[] {
  const find = <T extends HTMLElement = HTMLInputElement>(selector: string): T => document.querySelector(selector) as T;
  const main = find("main");
  const { rows, sampling }: PlaySetup = JSON.parse(main.dataset.setup as string);
  const [picker, slider, typed, rival, seed] = ["row", "slider", "alpha", "rival", "seed"].map((name) =>
    find(`[name=${name}]`),
  );
  const row = (): PlaySetup["rows"][0] => rows[Number(picker.value)];
  let alpha = 0;
  // The judged α may lie between two of the slider's steps, so the nearest step stands for it.
  let nearestStep = 0;
  const isJudged = (): boolean => row().isJudged && alpha === row().alpha;

  const show = (): void => {
    const { domain, command, models, rival: own } = row();
    const at = (alpha - domain[0]) / (domain[1] - domain[0]);
    main.style.setProperty("--at", `${Math.min(1, Math.max(0, at))}`);
    slider.value = `${alpha}`;
    slider.ariaValueText = `α = ${alpha}, ${isJudged() ? "judged" : "not judged"}`;
    const judging = models.length > 1 ? command : `${command} --alpha=${alpha}`;
    find("#not-judged").hidden = isJudged();
    find("#not-judged code").textContent = judging;
    find("#back").ariaDisabled = `${alpha === row().alpha}`;
    const code = document.createElement("code");
    code.textContent = `${judging} --system-prompt='${rival.value.replaceAll("'", "'\\''")}'`;
    const finding = rival.value === own.text && own.finding;
    const note = finding ? [finding] : rival.value.trim() ? ["This prompt is not judged. To judge it, run ", code] : [];
    find("#rival-note").replaceChildren(...note);
  };
  const setAlpha = (value: number): void => {
    alpha = value;
    typed.value = `${value}`;
    show();
  };
  const choose = (): void => {
    const { domain, step, models, alpha: own } = row();
    for (const part of document.querySelectorAll<HTMLElement>("[data-row]"))
      part.hidden = part.dataset.row !== picker.value;
    Object.assign(slider, { min: domain[0], max: domain[1], step });
    find("#strength").hidden = models.length > 1;
    find("#back").textContent = `Back to ${row().isJudged ? "the judged α" : own}`;
    // A prompt that the reader wrote stays.
    if (rows.some((one) => one.rival.text === rival.value) || !rival.value) rival.value = row().rival.text;
    setAlpha(own);
    nearestStep = slider.valueAsNumber;
  };

  picker.addEventListener("change", choose);
  slider.addEventListener("input", () =>
    setAlpha(slider.valueAsNumber === nearestStep ? row().alpha : slider.valueAsNumber),
  );
  typed.addEventListener("change", () => setAlpha(typed.validity.valid ? typed.valueAsNumber : alpha));
  seed.addEventListener("change", () => {
    if (!seed.validity.valid) seed.value = "0";
  });
  rival.addEventListener("input", show);
  find("#back").addEventListener("click", () => {
    setAlpha(row().alpha);
    main.dispatchEvent(new Event("change"));
  });
  choose();

  return () => {
    const { label, models, system } = row();
    const [model, ...steering] = models.length > 1 ? models : [`${models[0]}@${alpha}`];
    const [systems, colouredBy] = [system ? [system] : [], models[0]];
    const base = { ...sampling, model: "base", seed: seed.valueAsNumber };
    const strength = models.length > 1 ? "" : `, α = ${alpha}`;
    return [
      { title: "Unsteered", systems, request: base, colouredBy },
      // The server gives a vector the system prompts that it was judged with.
      {
        title: label + strength + (isJudged() ? "" : " (not judged)"),
        systems: [],
        request: { ...base, model, steering },
        colouredBy,
      },
      {
        title: "Rival prompt",
        systems: [...systems, rival.value],
        request: rival.value.trim() ? base : undefined,
        colouredBy,
      },
    ];
  };
}
