// Calls to the public API. Paths are relative, so the console also works under a proxy's prefix.
import { parseExact, stringifyExact } from "./exact";
import type { Answer, Query } from "./types";

/** A failed call. Its status is 0 if the server gave no reply. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly position?: number,
  ) {
    super(message);
  }

  /** Whether the same call may succeed later. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function readProblem(text: string, status: number): Problem {
  try {
    const document = parseExact<{ detail: string; status: number; position?: number }>(text);
    return new Problem(document.detail || text, document.status || status, document.position);
  } catch {
    return new Problem(`The server replied with status ${status}.`, status);
  }
}

export const asProblem = (error: unknown): Problem =>
  error instanceof Problem ? error : new Problem("Cannot reach the server. Check that it is running.");

const tokenKey = "millrace-token";

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value: string) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** The event that the window gets when the server asks for a token. */
export const unauthorized = "millrace-unauthorized";

interface Call {
  method?: string;
  body?: unknown;
  accept?: string;
  signal?: AbortSignal;
}

export async function send(
  path: string,
  { body, method = body ? "POST" : "GET", accept, signal }: Call,
): Promise<Response> {
  const headers = new Headers({ Accept: accept ?? "application/json" });
  const sent = token.get();
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  if (body) headers.set("Content-Type", "application/json");
  const reply = await fetch(`v1/${path}`, {
    method,
    headers,
    signal,
    cache: "no-store",
    body: body ? stringifyExact(body) : null,
  });
  if (reply.status === 401 && sent === token.get()) dispatchEvent(new Event(unauthorized));
  if (!reply.ok) throw readProblem(await reply.text(), reply.status);
  return reply;
}

export const call = async <T>(path: string, options: Call = {}): Promise<T> =>
  parseExact<T>(await (await send(path, options)).text());

export const ask = (query: Query, signal: AbortSignal) => call<Answer>("query", { body: query, signal });

export const datasetPath = (name: string, rest = "") => `datasets/${encodeURIComponent(name)}${rest}`;

/** Saves the server's own CSV, which is exact and safe to open in a spreadsheet. Its name says if it is incomplete. */
export async function saveCSV(path: string, body: unknown, name: string): Promise<void> {
  const reply = await send(path, { body, accept: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await reply.blob());
  link.download = `${name}${reply.headers.has("Millrace-Missing") ? "-incomplete" : ""}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** The call as a shell command. It names the token's variable, never the token. */
export function curl(path: string, body: unknown): string {
  const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const authorization = token.get() ? ` -H "Authorization: Bearer $MILLRACE_TOKEN"` : "";
  return `curl ${quote(new URL(`v1/${path}`, location.href).href)}${authorization} -d ${quote(stringifyExact(body))}`;
}
