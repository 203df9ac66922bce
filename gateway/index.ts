// The CLI imports this on use, so that no other command loads the HTTP framework.
export { type RunningGateway, startGateway } from "./start-gateway.js";
export { loadServedVectors, type ServedVector } from "./steering/vector-files.js";
