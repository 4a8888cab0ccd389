// A drop-down list that changes what is shown. It never sends a command.

import { NativeSelect } from "@mantine/core";
import type { ReactNode } from "react";

import { inWords } from "./format";
import { useUrlState } from "./url";

export type Option = { value: string; label: string };

export function optionsInWords(codes: readonly string[]): Option[] {
  return codes.map((code) => ({ value: code, label: inWords(code) }));
}

type PickerProps = {
  label: string;
  options: Option[];
  /** Its name in the URL. */
  name: string;
  /** What it shows while the URL has nothing. */
  fallback?: string;
  /** The label of the choice that picks none. */
  anyLabel?: string;
};

export function Picker({
  label,
  options,
  name,
  fallback = "",
  anyLabel,
}: PickerProps): ReactNode {
  const [value, setValue] = useUrlState(name);
  const data = anyLabel
    ? [{ value: "", label: anyLabel }, ...options]
    : options;
  return (
    <NativeSelect
      size="xs"
      maw={220}
      aria-label={label}
      data={data}
      value={value || fallback}
      onChange={(event) => setValue(event.currentTarget.value)}
    />
  );
}
