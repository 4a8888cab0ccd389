// The alerts that are open, and those of the past.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { inWords } from "../ui/format";
import { Page, Section, TabbedPanels } from "../ui/layout";
import { Picker } from "../ui/Picker";
import {
  type Column,
  actionsColumn,
  linkColumn,
  robotColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";
import { AcknowledgeButton } from "./AcknowledgeButton";
import { Alarms } from "./Alarms";
import { Incidents } from "./Incidents";

const COLUMNS: Column<Schemas["Alert"]>[] = [
  timeColumn("Raised", (alert) => alert.raisedAt),
  statusColumn("Severity", (alert) => alert.severity),
  { header: "Kind", value: (alert) => inWords(alert.kind) },
  { header: "Message", value: (alert) => alert.message },
  robotColumn(),
  linkColumn(
    "Task",
    (alert) => alert.taskId && "Task",
    (alert) => `/tasks/${alert.taskId}`,
  ),
  timeColumn("Acknowledged", (alert) => alert.acknowledgedAt),
  timeColumn("Resolved", (alert) => alert.resolvedAt),
  actionsColumn((alert) => <AcknowledgeButton alert={alert} />),
];

const OPEN_OPTIONS = [
  { value: "true", label: "Open" },
  { value: "false", label: "Resolved" },
];

export function AlertsScreen(): ReactNode {
  return (
    <Page title="Alerts">
      <TabbedPanels
        panels={{
          Alerts: <Alerts />,
          "Robots' alarms": <Alarms />,
          Traffic: <Incidents />,
        }}
      />
    </Page>
  );
}

function Alerts(): ReactNode {
  const [open] = useUrlState("open");
  return (
    <Section title="Newest first">
      <ListTable
        name="alerts"
        path="/alerts"
        params={{ order: "desc", open }}
        columns={COLUMNS}
        idOf={(alert) => alert.alertId}
        emptyText="Nothing needs attention."
        filters={
          <Picker
            label="State"
            name="open"
            anyLabel="Open and resolved"
            options={OPEN_OPTIONS}
          />
        }
      />
    </Section>
  );
}
