// The inputs for a mission's parameters, and for values that may stand for one.

import type { Schemas } from "../api/types";
import { type Codec, type Field, readNumber } from "../ui/form/field";
import { inWords } from "../ui/format";

/** What a value begins with that is no literal, and the key under which the API takes its name. */
const KEYS_BY_PREFIX = { $: "param", "signal:": "signal", "robot:": "robot" };
const BOOLEAN: Codec = { write: String, read: (text) => text === "true" };
const YES_OR_NO = [
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
];

export function argumentFields(
  parameters: Schemas["MissionParameter"][],
): Field[] {
  return parameters.map(({ name, type, default: defaultValue }) => ({
    name: `arguments/${name}`,
    label: name,
    isRequired: defaultValue == null,
    help:
      defaultValue == null
        ? inWords(type)
        : `With none, it is ${defaultValue}.`,
    kind: type === "NUMBER" ? "number" : undefined,
    ...(type === "BOOLEAN" ? { options: YES_OR_NO, codec: BOOLEAN } : {}),
  }));
}

/** `{"param": "height"}` is written `$height`. */
export function writeValue(value: unknown): string {
  for (const [prefix, key] of Object.entries(KEYS_BY_PREFIX)) {
    const name = (value as Record<string, unknown> | null)?.[key];
    if (name !== undefined) {
      return prefix + name;
    }
  }
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function orReference(readLiteral: Codec["read"]): Codec {
  function read(text: string): unknown {
    for (const [prefix, key] of Object.entries(KEYS_BY_PREFIX)) {
      if (text.startsWith(prefix)) {
        return { [key]: text.slice(prefix.length) };
      }
    }
    return readLiteral(text);
  }
  return { write: writeValue, read };
}

/** A number, `true` or `false` is read as that, and anything else as text. */
function readAnyLiteral(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const OPEN_NUMBER = orReference(readNumber);
export const OPEN_TEXT = orReference((text) => text);
export const OPEN_VALUE = orReference(readAnyLiteral);
