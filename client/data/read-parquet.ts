import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import type { Rows } from "./read-rows.js";

export async function readParquet(name: string, bytes: Uint8Array): Promise<Rows> {
  try {
    const file = new Uint8Array(bytes).buffer;
    const metadata = parquetMetadata(file);
    const records = await parquetReadObjects({ file, metadata, compressors });
    // The Hub stores a class as a number, and keeps its name here. The name is clearer: for RTE, 0 is "entailment".
    const hubInfo = metadata.key_value_metadata?.find(({ key }) => key === "huggingface")?.value;
    const features: Record<string, { names?: string[] }> = JSON.parse(hubInfo ?? "{}").info?.features ?? {};
    for (const [column, { names }] of Object.entries(features)) {
      if (!names) continue;
      for (const record of records) record[column] = names[record[column]] ?? record[column];
    }
    return { format: "Parquet", rows: records.map((value, index) => ({ row: index + 1, value })) };
  } catch (error) {
    throw new FaithSteerError(`${name}: cannot be read as Parquet (${printable((error as Error).message)})`);
  }
}
