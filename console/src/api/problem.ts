// Why a request has failed, in words for people.

import type { Schemas } from "./types";

const UNREACHABLE =
  "The server did not answer. Check the connection, and try again.";

const WORDS_BY_CODE: Partial<Record<string, string>> = {
  stale:
    "Somebody else has changed this since you opened it, so nothing was saved.",
  invalid_credentials: "The name or the password is wrong.",
  database_unavailable:
    "The server can't reach its database. Try again in a moment.",
  nats_unavailable: "The server can't reach the robots. Try again in a moment.",
  robot_no_response:
    "The robot did not answer. It may have acted all the same.",
};

export class ApiError extends Error {
  readonly code?: string;
  /** What is wrong with the request's body, field by field. */
  readonly faults: Schemas["Fault"][];

  /** With an empty problem, no answer came. */
  constructor(problem: Partial<Schemas["Problem"]>) {
    const detail = problem.errors?.[0]?.detail ?? problem.detail ?? UNREACHABLE;
    super(WORDS_BY_CODE[problem.code ?? ""] ?? asSentence(detail));
    this.code = problem.code;
    this.faults = problem.errors ?? [];
  }
}

export function asSentence(detail: string): string {
  const words = detail
    .replace(/expected (usize|u\d+)/, "expected a whole number, 0 or more")
    .replace(/expected i\d+/, "expected a whole number")
    .replace(/expected f\d+/, "expected a number");
  const ending = /[.?!]$/.test(words) ? "" : ".";
  return words.charAt(0).toUpperCase() + words.slice(1) + ending;
}
