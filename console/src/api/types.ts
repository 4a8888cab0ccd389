// The types of the REST API, derived from the OpenAPI document. `npm run generate` writes
// `schema.d.ts`.
import type { components, paths } from "../schema";

/** The API's named types, as in `Schemas["Robot"]`. */
export type Schemas = components["schemas"];

export type Method = "get" | "post" | "put" | "patch" | "delete";

/** A path of the API without its prefix, such as `/robots/{id}`. */
export type Path = WithoutPrefix<keyof paths>;

/** Each value fills the path's placeholder of that name, or else goes into the query string. */
export type Params = Record<
  string,
  string | number | boolean | null | undefined
>;

/** What an operation takes. A `Blob` is sent as it is. */
export type RequestBody<M extends Method, P extends Path> =
  Operation<M, P> extends { requestBody?: infer Body }
    ? JsonContent<NonNullable<Body>> | Blob
    : never;

/** What an operation answers when it succeeds. The `default` response is the error. */
export type ResponseBody<M extends Method, P extends Path> =
  Operation<M, P> extends { responses: infer Responses }
    ? JsonContent<Responses[Exclude<keyof Responses, "default">]>
    : never;

/** One item of the list at a path. */
export type ListItem<P extends Path> = ItemsByPath[P];

type ItemsByPath = { [P in Path]: ItemOf<ResponseBody<"get", P>> };

type ItemOf<List> = List extends { items: (infer Item)[] } ? Item : never;

type WithoutPrefix<FullPath> = FullPath extends `/api/v1${infer Rest}`
  ? Rest
  : never;

type Operation<M extends Method, P extends Path> = NonNullable<
  paths[`/api/v1${P}` & keyof paths][M]
>;

type JsonContent<Message> = Message extends {
  content: { "application/json": infer Content };
}
  ? Content
  : never;
