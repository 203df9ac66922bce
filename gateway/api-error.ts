interface Details {
  /** The request's field that is at fault. */
  param?: string;
  /** A stable name for the error, which a program can match on. */
  code?: string;
  retrySeconds?: number;
}

const TYPES: Record<number, string> = { 401: "authentication_error", 403: "permission_error", 429: "rate_limit_error" };

/** A refusal in OpenAI's form. Its message may quote a prompt, so only the caller sees it. */
export class ApiError extends Error {
  override name = "ApiError";

  constructor(
    readonly status: number,
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }

  toJSON(): object {
    const { param = null, code = null } = this.details;
    const type = TYPES[this.status] ?? (this.status < 500 ? "invalid_request_error" : "server_error");
    return { error: { message: this.message, type, param, code } };
  }
}

export function invalidField(param: string, problem: string, code?: string): ApiError {
  return new ApiError(400, `${param}: ${problem}`, { param, code });
}

/** Inspect and other harnesses treat this code as the end of an answer, not as a failure. */
export const CONTEXT_EXCEEDED = "context_length_exceeded";

/** Describes a value for an error message, briefly, however large or deep the value is. */
export function shown(value: unknown): string {
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (typeof value === "string") return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
  return typeof value === "object" && value !== null ? "an object" : String(value ?? "nothing");
}
