// Chooses the length and the end of the timeline's period.
import type { ChangeEvent, ReactNode } from "react";
import { Card } from "../../ui/Card";
import { Select, type SelectOption } from "../../ui/Select";

/** The values are minutes. */
const LENGTH_OPTIONS: SelectOption[] = [
  { value: "2", text: "2 minutes" },
  { value: "10", text: "10 minutes" },
  { value: "60", text: "1 hour" },
  { value: "1440", text: "1 day" },
];

type PeriodCardProps = {
  minutes: number;
  /** A local date and time, or empty for now. */
  until: string;
  onMinutesChange: (minutes: number) => void;
  onUntilChange: (until: string) => void;
};

export function PeriodCard({
  minutes,
  until,
  onMinutesChange,
  onUntilChange,
}: PeriodCardProps): ReactNode {
  function changeLength(value: string): void {
    onMinutesChange(Number(value));
  }

  function changeUntil(event: ChangeEvent<HTMLInputElement>): void {
    onUntilChange(event.target.value);
  }

  return (
    <Card title="Period">
      <div className="row">
        <Select
          label="Length"
          value={String(minutes)}
          onChange={changeLength}
          options={LENGTH_OPTIONS}
        />
        <label>
          Until (empty is now)
          <input type="datetime-local" value={until} onChange={changeUntil} />
        </label>
      </div>
    </Card>
  );
}
