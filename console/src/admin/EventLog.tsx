// The whole event log.

import type { ReactNode } from "react";

import { EventTable } from "../history/EventTable";
import { periodParams, usePeriod } from "../history/period";
import { PeriodInputs } from "../history/PeriodInputs";
import { Section } from "../ui/layout";
import { Picker, optionsInWords } from "../ui/Picker";
import { useUrlState } from "../ui/url";

const AGGREGATE_TYPES = [
  "Alert",
  "DeviceRequests",
  "Execution",
  "MapPolicy",
  "MapVersion",
  "Mission",
  "ReplaySession",
  "Robot",
  "RobotActivity",
  "Route",
  "Schedule",
  "SimSession",
  "Study",
  "Task",
  "TeachSession",
  "TrafficHold",
  "TrafficIncident",
  "User",
  "VehicleOrders",
  "Webhook",
];

export function EventLog(): ReactNode {
  const [aggregateType] = useUrlState("kind");
  const period = usePeriod();
  const filters = (
    <>
      <Picker
        label="Kind"
        name="kind"
        anyLabel="Of anything"
        options={optionsInWords(AGGREGATE_TYPES)}
      />
      <PeriodInputs from={period.fromMs} to={period.toMs} />
    </>
  );
  return (
    <Section title="Oldest first">
      <EventTable
        path="/events"
        params={{ aggregateType, ...periodParams(period) }}
        filters={filters}
      />
    </Section>
  );
}
