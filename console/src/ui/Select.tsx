// A labelled drop-down list. Give it a `name` in a form, or `value` and `onChange` to control it.
import { type ChangeEvent, type ReactNode, useMemo } from "react";

/** A plain string is both the value and the text. */
export type SelectOption = string | { value: string; text: string };

type SelectProps = {
  label: string;
  options: SelectOption[];
  name?: string;
  value?: string;
  onChange?: (value: string) => void;
};

export function Select({
  label,
  options,
  name,
  value,
  onChange,
}: SelectProps): ReactNode {
  // A list can be long, such as that of a map's points.
  const optionElements = useMemo(() => options.map(renderOption), [options]);

  function handleChange(event: ChangeEvent<HTMLSelectElement>): void {
    onChange?.(event.target.value);
  }

  return (
    <label>
      {label}
      <select
        aria-label={label}
        name={name}
        value={value}
        onChange={handleChange}
      >
        {optionElements}
      </select>
    </label>
  );
}

function renderOption(option: SelectOption): ReactNode {
  const value = typeof option === "string" ? option : option.value;
  const text = typeof option === "string" ? option : option.text;
  return (
    <option key={value} value={value}>
      {text}
    </option>
  );
}
