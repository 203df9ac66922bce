import { hash } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import { type Dataset, nameItem, type SkippedRow } from "./item.js";
import { type ExaminedDataset, parseDataset } from "./parse-dataset.js";
import { readContent } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";
import { dropRepeats } from "./repeats.js";

/** Reads a file of multiple-choice items, or a folder of them. `file` is its name in messages and results. */
export async function readDataset(path: string, file: string = path, options: ReaderOptions = {}): Promise<Dataset> {
  if (typeof file === "string") return (await examineDataset(path, file, options)).dataset;
  throw new FaithSteerError(`readDataset(path, name, options): name must be a text or undefined, got ${quoted(file)}`);
}

/** Like `readDataset`, and also says how the file was read. */
export async function examineDataset(path: string, file: string, options: ReaderOptions): Promise<ExaminedDataset> {
  const unreadable = (error: Error): never => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  };
  if (!(await stat(path).catch(unreadable)).isDirectory()) return parseDataset(await readContent(path, file), options);
  // MMLU ships a file for each subject, and RACE one for each passage.
  const parts: ExaminedDataset[] = [];
  const names = (await readdir(path, { recursive: true }).catch(unreadable)).map((name) => name.replaceAll(sep, "/"));
  for (const name of names.filter((name) => !/(^|\/)\./.test(name)).sort()) {
    if ((await stat(join(path, name)).catch(unreadable)).isDirectory()) continue;
    parts.push(await examineDataset(join(path, name), `${file.replace(/\/$/, "")}/${printable(name)}`, options));
  }
  if (parts.length === 0) throw new FaithSteerError(`${file}: no usable rows: the folder has no files`);
  const layouts = [...new Set(parts.flatMap(({ reading }) => reading.layouts))];
  const format = `a folder of ${parts.length} files, the first in ${parts[0].reading.format}`;
  const datasets = parts.map(({ dataset }) => dataset);
  return { dataset: joinDatasets(file, datasets), reading: { ...parts[0].reading, format, layouts } };
}

function joinDatasets(file: string, parts: Dataset[]): Dataset {
  const { items, ...across } = dropRepeats(
    parts.flatMap((part) => part.items),
    nameItem,
  );
  const skipped = (kind: "malformed" | "duplicates" | "padded"): SkippedRow[] => [
    ...parts.flatMap((part) =>
      (part[kind] ?? []).map(({ row, reason }) => ({ row, reason: `in ${part.file}: ${reason}` })),
    ),
    ...(kind === "padded" ? [] : across[kind]).map(({ item, reason }) => ({
      row: item.row,
      reason: `in ${item.file}: ${reason}`,
    })),
  ];
  const sha256 = hash("sha256", parts.map((part) => part.sha256).join("\n"));
  const tests = parts.flatMap(({ test }) => test ?? []);
  const warnings = [...new Set(parts.flatMap((part) => part.warnings ?? []))];
  return {
    file,
    sha256,
    items,
    malformed: skipped("malformed"),
    duplicates: skipped("duplicates"),
    padded: skipped("padded"),
    ...(tests.length > 0 && { test: joinDatasets(`${file} (test split)`, tests) }),
    ...(warnings.length > 0 && { warnings }),
  };
}
