// Numbers, times and codes as people read them. Every time is in the browser's own zone.

export const NO_VALUE = "–";

const MS_PER_MINUTE = 60_000;
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

export const TIME_ZONE = TIME_FORMAT.resolvedOptions().timeZone;

export function formatNumber(
  value: number | null | undefined,
  digits = 0,
  unit = "",
): string {
  // Adding zero keeps a tiny negative number from showing as -0.
  return value == null
    ? NO_VALUE
    : (Number(value.toFixed(digits)) + 0).toFixed(digits) + unit;
}

/** `progress` is from 0 to 1. */
export function formatProgress(progress: number): string {
  return formatNumber(100 * progress, 0, "%");
}

export function formatTime(time: string | number | null | undefined): string {
  return time ? TIME_FORMAT.format(new Date(time)) : NO_VALUE;
}

export function formatDuration(seconds: number | null | undefined): string {
  if (seconds == null || seconds < 120) {
    return formatNumber(seconds, seconds && seconds < 10 ? 1 : 0, " s");
  }
  if (seconds < 7200) {
    return formatNumber(seconds / 60, 0, " min");
  }
  return formatNumber(seconds / 3600, 1, " h");
}

export function secondsBetween(from: string, to: string): number {
  return (Date.parse(to) - Date.parse(from)) / 1000;
}

/** `OUT_OF_SERVICE`, `outOfService` and `out_of_service` all become "Out of service". */
export function inWords(code: string): string {
  const words = code
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_.-]/g, " ")
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** The value of a `datetime-local` input. */
export function toLocalInput(time: string | number): string {
  const date = new Date(time);
  const shifted = new Date(
    date.getTime() - date.getTimezoneOffset() * MS_PER_MINUTE,
  );
  // A browser leaves out seconds that are zero.
  return shifted
    .toISOString()
    .slice(0, "YYYY-MM-DDThh:mm:ss".length)
    .replace(/:00$/, "");
}

export function toTimestamp(time: string | number): string {
  return new Date(time).toISOString();
}

/** Sorts `sim-2` before `sim-10`. */
export const compareNames = new Intl.Collator(undefined, { numeric: true })
  .compare;
