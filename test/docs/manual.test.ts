import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Parser } from "@oclif/core";
import { expect, test } from "vitest";
import { METHOD_MEANINGS, STRESSOR_MEANINGS } from "../../client/report/glossary.js";
import { TERMS } from "../../client/report/terms.js";

const ROOT = join(import.meta.dirname, "../..");
const MANUAL = readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const PAGES = ["README.md", ...MANUAL];
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");

function anchorsOf(page: string) {
  const headings = [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, text]) => text.toLowerCase());
  return headings.map((text) => text.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));
}

test("the page of terms has the meanings that the product shows", () => {
  const rows = [...read("docs/terms.md").matchAll(/^\| (.+?) +\| (.+?) +\|$/gm)].filter(
    ([, term]) => !/^(Term|Method|Stressor|-+)$/.test(term),
  );
  expect(rows.map(([, term, meaning]) => [term.replace("\\", ""), meaning])).toEqual(
    [TERMS, METHOD_MEANINGS, STRESSOR_MEANINGS].flatMap(Object.entries),
  );
});

test("the README lists every page, and every link leads to a file and a heading", () => {
  expect(MANUAL.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : page + link;
    }),
  );
  expect(broken).toEqual([]);
});

test("every example is a command, with flags that it takes together", async () => {
  const examples = PAGES.map((page) => read(page).replaceAll("\\\n", "")).flatMap((text) => [
    ...text.matchAll(/^(?:npx )?faithsteer ([^#&\n]+)/gm),
  ]);
  expect(examples.length).toBeGreaterThan(40);
  for (const [example, line] of examples) {
    const words = line.match(/"[^"]*"|\S+/g) as string[];
    const file = [`${words[0]}/${words[1]}`, words[0], `${words[0]}/index`].find((name) =>
      existsSync(join(ROOT, `cli/commands/${name}.ts`)),
    );
    expect(file, example).toBeDefined();
    const { flags, args, strict } = (await import(join(ROOT, `cli/commands/${file}.ts`))).default;
    const rest = words.slice(file === `${words[0]}/${words[1]}` ? 2 : 1);
    await expect(Parser.parse(rest, { flags, args, strict }), example).resolves.toBeDefined();
  }
});
