// The input for one field of a form.

import {
  Autocomplete,
  FileInput,
  MultiSelect,
  NativeSelect,
  Switch,
  TagsInput,
  TextInput,
} from "@mantine/core";
import type { UseFormReturnType } from "@mantine/form";
import type { ReactNode } from "react";

import type { Field, Inputs } from "./field";

const MOST_SUGGESTIONS = 50;
const INPUT_TYPES: Partial<Record<string, string>> = {
  password: "password",
  time: "datetime-local",
};

type FieldInputProps = { field: Field; form: UseFormReturnType<Inputs> };

export function FieldInput({ field, form }: FieldInputProps): ReactNode {
  const { name, kind, options } = field;
  const labels = { label: field.label, description: field.help };
  if (kind === "switch") {
    return (
      <Switch {...labels} {...form.getInputProps(name, { type: "checkbox" })} />
    );
  }

  const props = {
    ...labels,
    ...form.getInputProps(name),
    withAsterisk: field.isRequired,
    inputWrapperOrder: ["label", "input", "description", "error"] as (
      "label" | "input" | "description" | "error"
    )[],
  };
  if (kind === "file") {
    return <FileInput {...props} placeholder="Choose a file" />;
  }
  if (kind === "list") {
    return options ? (
      <MultiSelect {...props} data={options} searchable />
    ) : (
      <TagsInput {...props} />
    );
  }
  if (options) {
    // Nothing is chosen for the user, who might not notice.
    const blank = { value: "", label: field.isRequired ? "Choose…" : "–" };
    return <NativeSelect {...props} data={[blank, ...options]} />;
  }
  if (field.suggestions) {
    return (
      <Autocomplete
        {...props}
        data={field.suggestions}
        limit={MOST_SUGGESTIONS}
        openOnFocus={false}
      />
    );
  }
  return (
    <TextInput
      {...props}
      type={INPUT_TYPES[kind ?? ""] ?? "text"}
      step={kind === "time" ? 1 : undefined}
      autoComplete={field.autoComplete ?? "off"}
    />
  );
}
