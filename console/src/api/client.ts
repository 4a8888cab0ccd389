// The REST client. Its paths, bodies and answers are typed from the OpenAPI document.
import { login, setLogin } from "./login";
import { recordServerTime } from "./serverClock";
import type {
  ListItem,
  Method,
  Params,
  Path,
  RequestBody,
  ResponseBody,
  Schemas,
} from "./types";

const UNAUTHORIZED = 401;
const PAGE_SIZE = 1000;

type RequestParts<Body> = { params?: Params; body?: Body };
type Page<Item> = { items: Item[]; nextCursor: string | null };

/** The server's answer to a request that it refused or could not carry out. */
export class ApiError extends Error {
  /** What is wrong with the request's body, field by field. */
  faults: Schemas["Fault"][];

  constructor(problem: Partial<Schemas["Problem"]>) {
    super(problem.detail ?? "The server gave no reason.");
    this.faults = problem.errors ?? [];
  }
}

/**
 * Sends one request, and gives the JSON of its answer. It throws an `ApiError` if the answer is an
 * error.
 */
export async function call<M extends Method, P extends Path>(
  method: M,
  path: P,
  parts: RequestParts<RequestBody<M, P>> = {},
): Promise<ResponseBody<M, P>> {
  const response = await send(method, path, parts);
  return response.json();
}

/** Reads a list page by page, until it ends or has given at least `maxItems`. */
export async function fetchAllItems<P extends Path>(
  path: P,
  params: Params,
  maxItems: number,
): Promise<ListItem<P>[]> {
  const items: ListItem<P>[] = [];
  let cursor: string | null = null;
  do {
    const response = await send("get", path, {
      params: { ...params, cursor, limit: PAGE_SIZE },
    });
    const page: Page<ListItem<P>> = await response.json();
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor && items.length < maxItems);
  return items;
}

/** Saves an answer as a file. A plain link could not carry the access token. */
export async function download(
  path: Path,
  params: Params,
  fileName: string,
): Promise<void> {
  const response = await send("get", path, { params });
  const content = await response.blob();
  const contentUrl = URL.createObjectURL(content);

  const link = document.createElement("a");
  link.href = contentUrl;
  link.download = fileName;
  link.click();

  URL.revokeObjectURL(contentUrl);
}

async function send(
  method: Method,
  path: string,
  { params = {}, body }: RequestParts<unknown>,
): Promise<Response> {
  const response = await fetch(buildUrl(path, params), {
    method: method.toUpperCase(),
    headers: { authorization: `Bearer ${login?.accessToken}` },
    body: body instanceof Blob ? body : JSON.stringify(body),
    // A stop must get out even while the tab closes.
    keepalive: path.endsWith("/control"),
  });
  recordServerTime(response);

  if (response.status === UNAUTHORIZED && login) {
    setLogin(null);
  }
  if (!response.ok) {
    // An error from a proxy need not be JSON.
    const problem = await response.json().catch(() => ({}));
    throw new ApiError(problem);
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
    if (!isInPath && value != null) {
      query.append(name, String(value));
    }
  }
  return `/api/v1${filledPath}?${query}`;
}
