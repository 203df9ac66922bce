// For the CLI only: models behind OpenAI-compatible endpoints.
export { keyFromEnvironment } from "../endpoint/api-key.js";
export type { Chat } from "../endpoint/chat.js";
export { type Endpoint, openEndpoint } from "../endpoint/endpoint.js";
export { servedChat } from "../endpoint/served-chat.js";
