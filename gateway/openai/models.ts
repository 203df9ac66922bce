import { parseModelName } from "../steering/model-names.js";
import type { ServedVector } from "../steering/vector-files.js";
import { BASE, type Dose, describeVector } from "../steering/vector-files.js";
import { verdictOf } from "../steering/verdict.js";
import type { ModelInfo } from "../upstream.js";
import type { Served } from "./route.js";

/** A vector may have no α*. */
type Listed = Omit<Dose, "alpha"> & { alpha?: number };

const created = Math.floor(Date.now() / 1000);

export function listModels({ info, vectors }: Served): object {
  const steered = vectors.map((served) => describe(served.name, info, asStored(served)));
  return { object: "list", data: [describe(BASE, info), ...steered] };
}

export function retrieveModel(name: string, { info, vectors }: Served): object {
  const served = vectors.find((one) => one.name === name);
  return describe(name, info, served ? asStored(served) : parseModelName("model", name, vectors));
}

function asStored(served: ServedVector): Listed {
  return { ...served, alpha: served.vector.alpha };
}

function describe(id: string, info: ModelInfo, listed?: Listed): object {
  return {
    ...{ id, object: "model", created, owned_by: "faithsteer" },
    ...{ root: info.model, max_model_len: info.limits.promptTokens },
    vector: listed ? { ...describeVector(listed), alpha: listed.alpha ?? null, positions: listed.positions } : null,
    verdict: listed && isAsJudged(listed) ? verdictOf(listed, info) : null,
  };
}

/** A verdict holds only at the strength and positions that were judged. */
function isAsJudged({ judged, alpha, positions }: Listed): boolean {
  return alpha === judged?.result.alpha && positions === judged?.result.positions;
}
