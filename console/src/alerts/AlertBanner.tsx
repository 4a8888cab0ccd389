// Shows on every screen that something needs a person, until somebody has acknowledged it.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import { Link } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { AcknowledgeButton } from "./AcknowledgeButton";

const SEVERITIES = ["CRITICAL", "ERROR", "WARNING"];
const MOST_COUNTED = 100;

export function AlertBanner(): ReactNode {
  const page = useResource("/alerts", {
    open: true,
    acknowledged: false,
    order: "desc",
    limit: MOST_COUNTED,
  }).data;
  const alerts = page?.items.toSorted(
    (one, other) =>
      SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity),
  );
  const gravest = alerts?.at(0);
  if (!alerts || !gravest) {
    return null;
  }

  const count = `${alerts.length}${page?.nextCursor ? "+" : ""}`;
  return (
    <Notice tone={gravest.severity === "WARNING" ? "warn" : "bad"}>
      <Group gap="xs" justify="space-between">
        <b>{gravest.message}</b>
        <Group gap="xs">
          <Link to="/alerts">
            {alerts.length === 1 ? "1 new alert" : `${count} new alerts`}
          </Link>
          <AcknowledgeButton key={gravest.alertId} alert={gravest} />
        </Group>
      </Group>
    </Notice>
  );
}
