import { FaithSteerError } from "../base/errors.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { Ask } from "../data/text/text-data.js";
import { misfits } from "../protocol/check-vector.js";
import { namingItems } from "../scoring/naming-items.js";
import { type Projections, readProjections } from "../scoring/projections.js";
import { textPromptOf } from "../scoring/prompts.js";
import { positionsOf } from "../settings/settings.js";
import type { SteeringVector } from "../vectors/steering-vector.js";

export interface ProjectOptions extends ConnectionOptions, Pick<Ask, "system" | "history"> {
  vector: SteeringVector;
  question: string;
  answer: string;
  onWarning?: (message: string) => void;
}

/** How much of the vector's direction each token of an answer carries. These are the playground's colours. */
export async function project(options: ProjectOptions): Promise<Projections> {
  const { vector, system, history, question, answer, onWarning } = options;
  for (const [name, text] of Object.entries({ question, answer }))
    if (typeof text !== "string" || text === "") throw new FaithSteerError(`${name}: must be a text that is not empty`);
  const connection = await Connection.open(options, onWarning);
  try {
    for (const message of misfits(connection.info, vector, positionsOf({}, vector))) onWarning?.(message);
    const prompt = { name: "the answer", system, history, user: question, prefill: answer, labels: [] };
    return await connection
      .call(readProjections(vector, textPromptOf(prompt)))
      .catch((error) => namingItems(error, [prompt]));
  } finally {
    connection.close();
  }
}
