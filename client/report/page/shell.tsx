import { hash } from "node:crypto";
import type { ComponentChildren, JSX } from "preact";
import { renderToString } from "preact-render-to-string";
import { startControls } from "../browser/page-controls.js";
import { LIGHT, STYLE } from "./style.js";

interface Shell {
  title: string;
  /** It runs after the controls that every page has. */
  script: string;
  style?: string;
  /** Lets the script call the server that the page came from. */
  isServed?: boolean;
  body: ComponentChildren;
}

/** One HTML document that needs no other file, can reach no other site, and can run no script but its own. */
export function renderDocument({ title, script: own, style = "", isServed, body }: Shell): string {
  const script = `(${startControls})(${JSON.stringify(LIGHT)});\n${own}`;
  const policy = [
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    `script-src 'sha256-${hash("sha256", script, "base64")}'`,
    ...(isServed ? ["connect-src 'self'"] : []),
  ];
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content={policy.join("; ")} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title}</title>
        <link rel="icon" href="data:," />
        <style dangerouslySetInnerHTML={{ __html: STYLE + style }} />
      </head>
      <body>
        {body}
        <script dangerouslySetInnerHTML={{ __html: script }} />
      </body>
    </html>
  );
  return `<!doctype html>\n${renderToString(page)}\n`;
}

export function ThemeButton(): JSX.Element {
  return (
    <button type="button" id="theme" aria-label="Switch between light and dark">
      ◐ Theme
    </button>
  );
}
