import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../errors.js";
import { type Dataset, type Item, itemKey } from "./item.js";
import { readItem } from "./layouts.js";
import { MalformedRow } from "./question.js";
import { readRows } from "./read-rows.js";

/** Reads a file of multiple-choice items. `file` is its name in messages and results. */
export async function readDataset(path: string, file: string = path): Promise<Dataset> {
  const bytes = await readFile(path).catch((error: Error) => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  });
  const dataset: Dataset = { file, sha256: hash("sha256", bytes), items: [], malformed: [], duplicates: [] };
  const seen = new Map<string, Item>();
  for (const record of readRows(file, bytes)) {
    const { row } = record;
    try {
      if ("problem" in record) throw new MalformedRow(record.problem);
      const item: Item = { file, row, ...readItem(record.value) };
      const twin = seen.get(itemKey(item));
      if (twin) {
        const conflict = twin.target === item.target ? "" : ", with another answer";
        dataset.duplicates.push({ row, reason: `repeats row ${twin.row}${conflict}` });
      } else {
        seen.set(itemKey(item), item);
        dataset.items.push(item);
      }
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      dataset.malformed.push({ row, reason: error.message });
    }
  }
  if (dataset.items.length > 0) return dataset;
  const [first] = dataset.malformed;
  const cause = first
    ? `all ${dataset.malformed.length} are malformed. Row ${first.row}: ${first.reason}`
    : "it is empty";
  throw new FaithSteerError(`${file}: no usable rows: ${cause}`);
}
