// For the CLI and the gateway only: vectors, and the connection to a model.
export { type Attempt, Connection } from "../connection/connection.js";
export { isLost } from "../connection/failure.js";
export type { ConnectionOptions } from "../connection/options.js";
export type { ModelInfo } from "../connection/replica.js";
export { steer } from "../interventions/intervention.js";
export { toWire } from "../interventions/to-wire.js";
export type { JudgeEndpoint } from "../readouts/answer/judge.js";
export { proveSteering } from "../scoring/prove-steering.js";
export { type Sampling, samplingSchema } from "../study/generate.js";
export { methodName } from "../vectors/files/import-vector.js";
export { saveControlVector } from "../vectors/files/llama-cpp.js";
export type { VectorChoice } from "../vectors/files/pick-directions.js";
export { loadVector, saveVector } from "../vectors/files/vector-file.js";
export { layerLabel } from "../vectors/layers.js";
export { MANIFEST_FILE } from "../vectors/manifest.js";
export { loadMethod, type MethodFolder } from "../vectors/method-folder.js";
export { definitionOf, nameAction } from "../vectors/operations.js";
export { EVERY_TASK, hashOf, type SteeringVector } from "../vectors/steering-vector.js";
