// The page holds this function's text, so it can use nothing from outside its own body.

/** Wires up the theme switch, the Copy button and the charts' save buttons. `light` is the light theme's CSS. */
export function startControls(light: string): void {
  const root = document.documentElement;
  root.classList.add("scripted");

  document.querySelector("#theme")?.addEventListener("click", () => {
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    root.dataset.theme = isDark ? "light" : "dark";
  });

  // The browser keeps this much room above whatever it scrolls to, so the sticky bar never hides a link's target or the focus.
  const bars = [...document.querySelectorAll<HTMLElement>(".bar, .tools")];
  const keepRoom = (): void =>
    root.style.setProperty("--bar", `${Math.max(0, ...bars.map(({ offsetHeight }) => offsetHeight))}px`);
  const resized = new ResizeObserver(keepRoom);
  for (const bar of bars) resized.observe(bar);
  keepRoom();

  const button = document.querySelector("#copy");
  button?.addEventListener("click", async () => {
    const paragraph = document.querySelector("#paragraph") as HTMLElement;
    try {
      await navigator.clipboard.writeText(paragraph.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(paragraph);
      button.textContent = "The paragraph is selected. Copy it with your keyboard.";
    }
  });

  /** A copy for a paper. It is always light, and has its colours written in, since other programs know no CSS variables. */
  const standalone = (chart: SVGSVGElement): string => {
    const { style } = document.createElement("div");
    style.cssText = light;
    const copy = chart.cloneNode(true) as SVGSVGElement;
    const background = document.createElementNS("http://www.w3.org/2000/svg", "rect");
    for (const [name, value] of Object.entries({ width: "100%", height: "100%", fill: "var(--paper)" })) {
      background.setAttribute(name, value);
    }
    copy.prepend(background);
    for (const element of [copy, ...copy.querySelectorAll("*")]) {
      for (const paint of ["fill", "stroke"]) {
        const value = element.getAttribute(paint)?.replace("currentColor", "var(--ink)");
        if (value?.startsWith("var(")) element.setAttribute(paint, style.getPropertyValue(value.slice(4, -1)).trim());
      }
    }
    return new XMLSerializer().serializeToString(copy);
  };

  const uses = new Map<string, number>();
  for (const figure of document.querySelectorAll("figure")) {
    const label = (figure.ariaLabel as string).replace(/−/g, "minus ");
    const name = [...(label.match(/[\p{L}\p{N}]+(\.\d+)?/gu) ?? []).join("-")].slice(0, 80).join("");
    // Some file systems ignore case.
    const use = (uses.get(name.toLowerCase()) ?? 0) + 1;
    uses.set(name.toLowerCase(), use);
    figure.querySelector("button")?.addEventListener("click", () => {
      const link = document.createElement("a");
      const svg = standalone(figure.querySelector("svg") as SVGSVGElement);
      link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
      link.download = `${name}${use > 1 ? `_${use}` : ""}.svg`;
      link.click();
    });
  }
}
