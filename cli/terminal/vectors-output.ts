import { layerLabel, type SteeringVector } from "../../client/entry/model.js";
import { rulesOf, table } from "../../client/entry/report.js";
import type { Output } from "./print.js";

/** What `extract` and `calibrate` print. */
export function vectorsOutput(stored: { vector: SteeringVector; file: string }[]): Output {
  const listed = stored.map(({ vector, file }) => {
    const { task, method, layer, layers, alpha, calibration, extraction } = vector;
    return {
      task,
      method,
      layer,
      layers,
      alpha,
      calibration,
      layerSearch: extraction?.layerSearch,
      file,
    };
  });
  const rows = listed.map(({ task, method, alpha, file, ...place }) => [
    task,
    method,
    layerLabel(place),
    alpha ?? "",
    file,
  ]);
  const curves = listed.flatMap(({ task, method, calibration }) => {
    if (!calibration) return [];
    const points = calibration.curve.map(({ alpha, apc }) => [
      alpha,
      apc.toFixed(3),
      alpha === calibration.alpha ? "α*" : "",
    ]);
    return [
      `${task}, ${method}, on ${calibration.items} calibration items\n${table(["α", rulesOf(calibration).names.level, ""], points)}`,
    ];
  });
  return {
    json: { vectors: listed },
    text: [...curves, table(["Task", "Method", "Layer", "α", "File"], rows)].join("\n"),
  };
}
