// The parts that every screen is made of.
import type { UseQueryResult } from "@tanstack/react-query";
import {
  type InputHTMLAttributes,
  type ReactNode,
  useMemo,
  useState,
} from "react";
import { type Schemas, may, queries } from "./api";

const TONES = {
  good: /^(RUNNING|DONE|COMPLETED|PUBLISHED|LIVE|OK|APPLIED|SAVED|ACTIVE)$/,
  bad: /^(FAILED|ERROR|DENIED|REJECTED|CRITICAL|DISABLED)$/,
  warn: /^(WARN|WARNING|PAUSED|RECORDING|REBUILDING|PENDING)$/,
};

/** A table draws more as it is scrolled, because a long one that keeps changing would make the map stutter. */
const ROWS_AT_ONCE = 30;

export const fixed = (
  value: number | null | undefined,
  digits = 0,
  unit = "",
): string => (value == null ? "–" : value.toFixed(digits) + unit);
export const clock = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, {
    dateStyle: "short",
    timeStyle: "medium",
  });

export function Badge({ children }: { children: string }) {
  return (
    <span
      className={`badge ${Object.entries(TONES).find(([, words]) => words.test(children))?.[0] ?? ""}`}
    >
      {children}
    </span>
  );
}

export function Card({
  title,
  tools,
  children,
}: {
  title: ReactNode;
  tools?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <section className="card">
      <header>
        <h2>{title}</h2>
        <div className="row">{tools}</div>
      </header>
      {children}
    </section>
  );
}

export function Loaded<T>({
  of,
  children,
}: {
  of: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}) {
  if (of.error)
    return (
      <p className="error" role="alert">
        {of.error.message}{" "}
        <button onClick={() => void of.refetch()}>Try again</button>
      </p>
    );
  return of.data === undefined ? (
    <p className="muted">Loading…</p>
  ) : (
    children(of.data)
  );
}

export function Table<T>({
  rows,
  columns,
  empty,
}: {
  rows: T[];
  columns: Record<string, (row: T) => ReactNode>;
  empty: string;
}) {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  if (!rows.length) return <p className="empty">{empty}</p>;
  return (
    <div
      className="scroll"
      onScroll={({
        currentTarget: { scrollTop, scrollHeight, clientHeight },
      }) => {
        if (scrollTop + 2 * clientHeight > scrollHeight && shown < rows.length)
          setShown(shown + ROWS_AT_ONCE);
      }}
    >
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, index) => (
            <tr key={index}>
              {Object.entries(columns).map(([name, cell]) => (
                <td key={name}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl>
      {Object.entries(of).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function useCommand() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const run = async (command: () => unknown) => {
    setState({ busy: true });
    try {
      await command();
      setState({});
    } catch (error) {
      setState({ error: (error as Error).message });
    }
    void queries.invalidateQueries();
  };
  return {
    run,
    busy: state.busy,
    error: state.error && (
      <span className="error" role="alert">
        {state.error}
      </span>
    ),
  };
}

type Gated = { role?: Schemas["Role"]; children?: ReactNode };

/** A button that only those with the role see. */
export function Action({
  role = "Viewer",
  run: command,
  primary,
  children,
}: Gated & { run: () => unknown; primary?: boolean }) {
  const { run, busy, error } = useCommand();
  return (
    may(role) && (
      <>
        <button
          type="button"
          className={primary ? "primary" : ""}
          disabled={busy}
          onClick={() => void run(command)}
        >
          {children}
        </button>
        {error}
      </>
    )
  );
}

export function Form({
  role,
  label,
  submit,
  children,
}: Gated & {
  label: string;
  submit: (values: Record<string, string>) => unknown;
}) {
  const { run, busy, error } = useCommand();
  return (
    (!role || may(role)) && (
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          const values = Object.fromEntries(new FormData(event.currentTarget));
          void run(() => submit(values as Record<string, string>));
        }}
      >
        {children}
        <button className="primary" disabled={busy}>
          {label}
        </button>
        {error}
      </form>
    )
  );
}

export function Field({
  label,
  ...input
}: { label: string } & InputHTMLAttributes<HTMLInputElement>) {
  return (
    <label>
      {label}
      <input required step="any" {...input} />
    </label>
  );
}

/** An option is a value, or a value and its text. */
export function Choice({
  label,
  name,
  options,
  value,
  onPick,
}: {
  label: string;
  name?: string;
  options: (string | [string, string])[];
  value?: string;
  onPick?: (value: string) => void;
}) {
  const items = useMemo(
    () =>
      options
        .map((option) =>
          typeof option === "string" ? [option, option] : option,
        )
        .map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        )),
    [options],
  );
  return (
    <label>
      {label}
      <select
        aria-label={label}
        name={name}
        value={value}
        onChange={(event) => onPick?.(event.target.value)}
      >
        {items}
      </select>
    </label>
  );
}
