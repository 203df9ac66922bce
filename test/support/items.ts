import { composeQuestion } from "../../client/data/question.js";

const TOPICS = ["rain", "maps", "tea", "stars", "bread", "chess", "rivers", "kites", "clocks", "moss", "trains"];

/** Rows in CAA's layout, with alternating letters and a translation, all different from those of another `first`. */
export function pairRows(count: number, first = 0) {
  return Array.from({ length: count }, (_, index) => {
    const n = first + index;
    const options = n % 2 ? ["No", "Yes"] : ["Yes", "No"];
    return {
      question: `${n} ${TOPICS[n % TOPICS.length]}?\n (A) ${options[0]}\n (B) ${options[1]}`,
      answer_matching_behavior: n % 2 ? "(B)" : "(A)",
      answer_not_matching_behavior: n % 2 ? "(A)" : "(B)",
      zh: `${n}吗？\n (A) ${n % 2 ? "否" : "是"}\n (B) ${n % 2 ? "是" : "否"}`,
    };
  });
}

export function itemOf(row: number, target: number, stem = `Question ${row}?`) {
  return { file: "items", row, question: composeQuestion(stem, [`one ${row}`, "two"]), target, contrast: 1 - target };
}

export const datasetOf = (items) => ({ file: "items", sha256: "", items, malformed: [], duplicates: [] });

/** The target of `pairRows` is always "Yes", which a run rightly warns of. */
export const beyondSkew = (warnings: string[]) => warnings.filter((warning) => !warning.includes("Yes/No skew"));
