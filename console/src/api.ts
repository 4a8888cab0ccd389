// The REST client. Its paths, bodies and answers are typed from the OpenAPI document.
import { QueryClient, keepPreviousData, useQuery } from "@tanstack/react-query";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
type Method = "get" | "post" | "put" | "patch" | "delete";
type Unprefixed<Full> = Full extends `/api/v1${infer Rest}` ? Rest : never;
type Path = Unprefixed<keyof paths>;
type Operation<M extends Method, P extends Path> = NonNullable<
  paths[`/api/v1${P}` & keyof paths][M]
>;
type Json<T> = T extends { content: { "application/json": infer Value } }
  ? Value
  : never;
type Answer<O> = O extends { responses: infer R }
  ? Json<R[Exclude<keyof R, "default">]>
  : never;
type Body<O> = O extends { requestBody?: infer B }
  ? Json<NonNullable<B>> | Blob
  : never;
/** Each value fills the path's placeholder of that name, or else goes into the query. */
type Params = Record<string, string | number | boolean | null | undefined>;

const ROLES: Schemas["Role"][] = ["Viewer", "Operator", "Planner", "Admin"];
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" } },
});
export const login: Schemas["LoginResponse"] | null = JSON.parse(
  sessionStorage.getItem("login") ?? "null",
);

export function setLogin(next: Schemas["LoginResponse"] | null): void {
  sessionStorage.setItem("login", JSON.stringify(next));
  location.reload();
}

export function may(role: Schemas["Role"]): boolean {
  return (
    login?.user.roles.some(
      (own) => ROLES.indexOf(own) >= ROLES.indexOf(role),
    ) ?? false
  );
}

export class Problem extends Error {
  faults: Schemas["Fault"][];

  constructor(problem: Partial<Schemas["Problem"]>) {
    super(problem.detail ?? "The server gave no reason.");
    this.faults = problem.errors ?? [];
  }
}

/** The server's clock at its last answer, and this page's own at that moment. */
let lastAnswer: { serverMs: number; pageMs: number } | null = null;

/** The time by the server's clock. It is a little behind, and unknown until the server has answered. */
export function serverNowMs(): number | null {
  return (
    lastAnswer && lastAnswer.serverMs + (performance.now() - lastAnswer.pageMs)
  );
}

async function request(
  method: Method,
  path: string,
  params: Params,
  body?: unknown,
): Promise<Response> {
  const url = path.replace(/\{(\w+)\}/g, (_, name: string) =>
    encodeURIComponent(params[name] ?? ""),
  );
  const query = Object.entries(params).filter(
    ([name, value]) => !path.includes(`{${name}}`) && value != null,
  );
  const response = await fetch(
    `/api/v1${url}?${new URLSearchParams(query.map(([name, value]) => [name, String(value)]))}`,
    {
      method: method.toUpperCase(),
      headers: { authorization: `Bearer ${login?.accessToken}` },
      body: body instanceof Blob ? body : JSON.stringify(body),
      // A stop must get out even while the tab closes.
      keepalive: path.endsWith("/control"),
    },
  );
  const serverTime = response.headers.get("retrace-time");
  if (serverTime)
    lastAnswer = {
      serverMs: Date.parse(serverTime),
      pageMs: performance.now(),
    };
  if (response.status === 401 && login) setLogin(null);
  if (!response.ok) throw new Problem(await response.json().catch(() => ({})));
  return response;
}

export async function call<M extends Method, P extends Path>(
  method: M,
  path: P,
  params: Params = {},
  body?: Body<Operation<M, P>>,
): Promise<Answer<Operation<M, P>>> {
  return (await request(method, path, params, body)).json();
}

export async function download(
  path: Path,
  params: Params,
  name: string,
): Promise<void> {
  const href = URL.createObjectURL(
    await (await request("get", path, params)).blob(),
  );
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** With `null` for the params, it asks nothing. `every` polls, and `keep` shows the last answer while the next loads. */
export function useGet<P extends Path>(
  path: P,
  params: Params | null = {},
  options: { every?: number; keep?: boolean } = {},
) {
  return useQuery({
    queryKey: [path, params],
    queryFn: () => call("get", path, params ?? {}),
    enabled: params !== null,
    refetchInterval: options.every,
    placeholderData: options.keep ? keepPreviousData : undefined,
  });
}

type Item<P extends Path> =
  Answer<Operation<"get", P>> extends { items: (infer One)[] } ? One : never;

/** Every page of a list, up to `most` items. */
export function useAll<P extends Path>(
  path: P,
  params: Params | null = {},
  most = 100_000,
) {
  const queryFn = async () => {
    const items: Item<P>[] = [];
    let cursor: string | null = null;
    do {
      const page: { items: Item<P>[]; nextCursor: string | null } = await (
        await request("get", path, { ...params, cursor, limit: 1000 })
      ).json();
      items.push(...page.items);
      cursor = page.nextCursor;
    } while (cursor && items.length < most);
    return items;
  };
  return useQuery({
    queryKey: [path, params, "all"],
    queryFn,
    enabled: params !== null,
  });
}
