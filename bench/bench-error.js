/** Its message is all that the user needs to see. */
export class BenchError extends Error {}
