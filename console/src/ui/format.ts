// Numbers and times as the screens show them.

/** Stands in for a value that is not known. */
export const NO_VALUE = "–";

/** The unit is appended as it is, so it brings its own space: `" m"`, but `"%"`. */
export function formatNumber(
  value: number | null | undefined,
  decimals = 0,
  unit = "",
): string {
  if (value == null) {
    return NO_VALUE;
  }
  return value.toFixed(decimals) + unit;
}

/** The date and time in the user's locale and time zone. */
export function formatTime(time: string | number): string {
  return new Date(time).toLocaleString(undefined, {
    dateStyle: "short",
    timeStyle: "medium",
  });
}
