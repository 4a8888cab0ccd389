// A field for each parameter of a mission.
import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { Field } from "../../ui/Field";

type Parameter = Schemas["MissionParameter"];

/** What has been typed, by the names of the parameters. */
export type ArgumentTexts = Record<string, string>;

type ArgumentFieldsProps = {
  parameters: Parameter[];
  texts: ArgumentTexts;
  onChange: (texts: ArgumentTexts) => void;
};

export function ArgumentFields({
  parameters,
  texts,
  onChange,
}: ArgumentFieldsProps): ReactNode {
  return parameters.map(({ name, type, default: fallback }) => (
    <Field
      key={name}
      label={name}
      type={type === "NUMBER" ? "number" : "text"}
      placeholder={JSON.stringify(fallback)}
      value={texts[name] ?? ""}
      onChange={(event) => onChange({ ...texts, [name]: event.target.value })}
    />
  ));
}

/** An empty field gives no argument. The server refuses a text that is not of its type. */
export function argumentsOf(
  parameters: Parameter[],
  texts: ArgumentTexts,
): Record<string, unknown> {
  const given = parameters.filter(({ name }) => texts[name]);
  return Object.fromEntries(
    given.map(({ name, type }) => [name, valueOf(texts[name], type)]),
  );
}

function valueOf(text: string, type: Parameter["type"]): unknown {
  if (type === "NUMBER") {
    return Number(text);
  }
  if (type === "BOOLEAN" && (text === "true" || text === "false")) {
    return text === "true";
  }
  return text;
}
