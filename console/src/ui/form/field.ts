// What a form asks for, and how its inputs become the body of a request.

import { toLocalInput, toTimestamp } from "../format";
import type { Option } from "../Picker";

/** What each input holds, by its field's name. */
export type Inputs = Record<string, Input>;
export type Input = string | boolean | string[] | File | null;

/** Turns a value into text and back. `read` throws an error for the user if it can't. */
export type Codec = {
  write: (value: unknown) => string;
  read: (text: string) => unknown;
};

export type Field = {
  /** Its place in the body, such as `parameters/pointId`. The server points to faults by it too. */
  name: string;
  label: string;
  kind?: "password" | "number" | "time" | "json" | "switch" | "list" | "file";
  /** With these it is a drop-down list, or for a `list` a choice of several. */
  options?: Option[];
  /** Texts that are offered while the user types. */
  suggestions?: string[];
  codec?: Codec;
  isRequired?: boolean;
  /** What an empty input sends. Without this it sends nothing. */
  whenEmpty?: null | [];
  help?: string;
  autoComplete?: string;
  showsIf?: (inputs: Inputs) => boolean;
};

type Tree = Record<string, unknown>;

const TEXT: Codec = { write: String, read: (text) => text };

const CODECS_BY_KIND: Partial<Record<string, Codec>> = {
  number: { write: String, read: readNumber },
  time: { write: (time) => toLocalInput(time as string), read: toTimestamp },
  json: { write: (value) => JSON.stringify(value), read: readJson },
};

export function readNumber(text: string): number {
  const number = Number(text);
  if (text.trim() === "" || !Number.isFinite(number)) {
    throw new Error("Enter a number, such as 1.5.");
  }
  return number;
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('Enter JSON, such as {"heightMm": 400}.');
  }
}

function codecOf(field: Field): Codec {
  return field.codec ?? CODECS_BY_KIND[field.kind ?? ""] ?? TEXT;
}

export function inputFor(field: Field, body: object): Input {
  let value: unknown = body;
  for (const key of field.name.split("/")) {
    value = (value as Tree | undefined)?.[key];
  }

  switch (field.kind) {
    case "switch":
      return value === true;
    case "list":
      return (value as string[] | undefined) ?? [];
    case "file":
      return null;
    default:
      return value == null ? "" : codecOf(field).write(value);
  }
}

/** It throws an error for the user if the input is missing or can't be read. */
export function valueOf(field: Field, input: Input | undefined): unknown {
  const isEmpty =
    input == null ||
    input === "" ||
    (Array.isArray(input) && input.length === 0);
  if (isEmpty && field.isRequired) {
    throw new Error("This is needed.");
  }
  if (isEmpty) {
    return field.whenEmpty;
  }
  return typeof input === "string" ? codecOf(field).read(input) : input;
}

/** Puts a value at a field's place. `undefined` removes it, and any object that it leaves empty. */
export function withValue(tree: Tree, name: string, value: unknown): Tree {
  const [key, ...deeperKeys] = name.split("/");
  let content = value;
  if (deeperKeys.length > 0) {
    const inner = withValue(
      (tree[key] ?? {}) as Tree,
      deeperKeys.join("/"),
      value,
    );
    content = Object.keys(inner).length > 0 ? inner : undefined;
  }

  const changed = { ...tree, [key]: content };
  if (content === undefined) {
    delete changed[key];
  }
  return changed;
}
