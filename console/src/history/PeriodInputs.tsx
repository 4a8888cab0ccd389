// Chooses a period, in the browser's own zone, and puts it into the URL.

import { Button, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";

import { toLocalInput, toTimestamp } from "../ui/format";
import { setUrlState } from "../ui/url";

const MS_PER_HOUR = 3_600_000;
const HOURS_BY_LABEL = { "1 h": 1, "8 h": 8, "24 h": 24, "30 d": 720 };

type Time = string | number | undefined;

export function PeriodInputs({
  from,
  to,
}: {
  from: Time;
  to: Time;
}): ReactNode {
  return (
    <>
      <TimeInput label="From" name="from" time={from} />
      <TimeInput label="To" name="to" time={to} />
      <Button.Group>
        {Object.entries(HOURS_BY_LABEL).map(([label, hours]) => (
          <Button
            key={label}
            size="xs"
            px={8}
            variant="default"
            aria-label={`The last ${label}`}
            onClick={() =>
              setUrlState({
                from: toTimestamp(Date.now() - hours * MS_PER_HOUR),
                to: null,
                at: null,
              })
            }
          >
            {label}
          </Button>
        ))}
      </Button.Group>
    </>
  );
}

/** While it has the focus it shows what is typed, which may not be a whole time yet. */
function TimeInput({
  label,
  name,
  time,
}: {
  label: string;
  name: string;
  time: Time;
}): ReactNode {
  const [typed, setTyped] = useState<string>();
  const isTime = Boolean(time) && !Number.isNaN(new Date(time!).getTime());

  function change(text: string): void {
    setTyped(text);
    setUrlState({ [name]: text && toTimestamp(text) });
  }

  return (
    <TextInput
      size="xs"
      type="datetime-local"
      step={1}
      label={label}
      max={toLocalInput(Date.now())}
      value={typed ?? (isTime ? toLocalInput(time!) : "")}
      onChange={(event) => change(event.currentTarget.value)}
      onBlur={() => setTyped(undefined)}
    />
  );
}
