// The page holds this function's text, so it can use nothing from outside its own body.

/** Wires up the theme switch, the task picker and the charts' save buttons. */
export function startControls(): void {
  const root = document.documentElement;
  root.classList.add("scripted");

  document.querySelector("#theme")?.addEventListener("click", () => {
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    root.dataset.theme = isDark ? "light" : "dark";
  });

  const picker = document.querySelector<HTMLSelectElement>("#task");
  const showTask = (): void => {
    for (const part of document.querySelectorAll<HTMLElement>("[data-task]")) {
      part.classList.toggle("other-task", part.dataset.task !== picker?.value);
    }
  };
  picker?.addEventListener("change", showTask);
  if (picker) showTask();

  /** A copy with the page's colours written in, since other programs know neither its theme nor CSS variables. */
  const standalone = (chart: SVGSVGElement): string => {
    const style = getComputedStyle(chart);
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

  for (const figure of document.querySelectorAll("figure")) {
    figure.querySelector("button")?.addEventListener("click", () => {
      const link = document.createElement("a");
      const svg = standalone(figure.querySelector("svg") as SVGSVGElement);
      link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
      link.download = `${figure.dataset.name}.svg`;
      link.click();
    });
  }
}
