// The REST client. Its paths, bodies and answers are typed from the OpenAPI document.

import { keyFor, noteOutcomeOf } from "./idempotency";
import { login, setLogin } from "./login";
import { ApiError } from "./problem";
import { recordServerTime } from "./serverClock";
import type {
  ListItem,
  Method,
  Params,
  Path,
  RequestBody,
  ResponseBody,
} from "./types";

const UNAUTHORIZED = 401;
const FIRST_SERVER_ERROR = 500;
const LARGEST_PAGE = 1000;
const READ_TIMEOUT_MS = 20_000;
const COMMAND_TIMEOUT_MS = 65_000;

type RequestParts<Body> = {
  params?: Params;
  body?: Body;
  /** The ETag of what the user saw. The command is refused if that has changed. */
  ifMatch?: string;
  /** For what must never get an earlier answer again, such as a jog. */
  hasNoKey?: boolean;
};

export type Page<Item> = { items: Item[]; nextCursor: string | null };
export type Versioned<Resource> = { resource: Resource; etag?: string };

/** Sends one request, and gives the JSON of its answer. It throws an `ApiError` if it fails. */
export async function call<M extends Method, P extends Path>(
  method: M,
  path: P,
  parts: RequestParts<RequestBody<M, P>> = {},
): Promise<ResponseBody<M, P>> {
  const response = await send(method, path, parts);
  return response.json();
}

export async function callVersioned<M extends Method, P extends Path>(
  method: M,
  path: P,
  parts: RequestParts<RequestBody<M, P>> = {},
): Promise<Versioned<ResponseBody<M, P>>> {
  const response = await send(method, path, parts);
  return {
    resource: await response.json(),
    etag: response.headers.get("etag") ?? undefined,
  };
}

export async function fetchPage<P extends Path>(
  path: P,
  params: Params,
): Promise<Page<ListItem<P>>> {
  const response = await send("get", path, { params });
  return response.json();
}

export async function fetchAllItems<P extends Path>(
  path: P,
  params: Params,
): Promise<ListItem<P>[]> {
  const items: ListItem<P>[] = [];
  let cursor: string | null = null;
  do {
    const response = await send("get", path, {
      params: { ...params, cursor, limit: LARGEST_PAGE },
    });
    const page: Page<ListItem<P>> = await response.json();
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

export async function fetchFile(path: Path, params: Params): Promise<Blob> {
  const response = await send("get", path, { params });
  return response.blob();
}

/** Saves an answer as a file. A plain link could not carry the access token. */
export async function download(
  path: Path,
  params: Params,
  fileName: string,
): Promise<void> {
  const contentUrl = URL.createObjectURL(await fetchFile(path, params));
  const link = document.createElement("a");
  link.href = contentUrl;
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(contentUrl);
}

async function send(
  method: Method,
  path: string,
  parts: RequestParts<unknown>,
): Promise<Response> {
  const url = buildUrl(path, parts.params ?? {});
  const body =
    parts.body instanceof Blob ? parts.body : JSON.stringify(parts.body);
  const command = `${method} ${url} ${body instanceof File ? body.name + body.lastModified : body}`;

  const headers = new Headers({
    authorization: `Bearer ${login?.accessToken}`,
  });
  if (method !== "get" && !parts.hasNoKey) {
    headers.set("idempotency-key", keyFor(command));
  }
  if (parts.ifMatch) {
    headers.set("if-match", parts.ifMatch);
  }

  const request = fetch(url, {
    method: method.toUpperCase(),
    headers,
    body,
    signal: AbortSignal.timeout(
      method === "get" && !path.endsWith("/export")
        ? READ_TIMEOUT_MS
        : COMMAND_TIMEOUT_MS,
    ),
    // A stop must get out even while the tab closes.
    keepalive: path.endsWith("/control"),
  });
  const response = await request.catch(() => Promise.reject(new ApiError({})));

  recordServerTime(response);
  if (response.status < FIRST_SERVER_ERROR) {
    noteOutcomeOf(command);
  }
  return requireSuccess(response);
}

async function requireSuccess(response: Response): Promise<Response> {
  if (response.status === UNAUTHORIZED && login) {
    setLogin(null);
  }
  if (!response.ok) {
    // An error from a proxy need not be JSON.
    throw new ApiError(await response.json().catch(() => ({})));
  }
  return response;
}

function buildUrl(path: string, params: Params): string {
  const filledPath = path.replace(/\{(\w+)\}/g, (_placeholder, name: string) =>
    encodeURIComponent(params[name] ?? ""),
  );

  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    const isInPath = path.includes(`{${name}}`);
    if (!isInPath && value != null && value !== "") {
      query.append(name, String(value));
    }
  }
  return `/api/v1${filledPath}${query.size > 0 ? "?" : ""}${query}`;
}
