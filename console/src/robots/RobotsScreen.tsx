// The registry of robots.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { labelOfVersion, usePublishedMaps } from "../map/useMaps";
import { FormButton } from "../ui/command/FormButton";
import { inWords } from "../ui/format";
import { Page, Section } from "../ui/layout";
import { Picker } from "../ui/Picker";
import {
  type Column,
  robotColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";
import { BATTERY_COLUMN } from "./columns";
import { useRegistrationFields } from "./registration";

export function RobotsScreen(): ReactNode {
  const [retired] = useUrlState("retired");
  const maps = usePublishedMaps();
  const fields = [
    { name: "robotId", label: "Id", isRequired: true },
    ...useRegistrationFields(),
  ];

  const columns: Column<Schemas["Robot"]>[] = [
    robotColumn(),
    { header: "Name", value: (robot) => robot.name },
    statusColumn("Activity", (robot) => robot.activity),
    BATTERY_COLUMN,
    { header: "Service", value: (robot) => inWords(robot.service) },
    {
      header: "Map",
      value: (robot) => labelOfVersion(maps, robot.mapVersionId),
    },
    { header: "Site", value: (robot) => robot.siteId },
    { header: "Dialect", value: (robot) => robot.dialect },
    timeColumn("Last heard", (robot) => robot.lastActive),
  ];

  return (
    <Page
      title="Robots"
      actions={
        <FormButton<Schemas["NewRobot"]>
          label="Register a robot"
          role="Admin"
          isPrimary
          done="It is registered"
          fields={fields}
          onSubmit={(body) => call("post", "/robots", { body })}
        />
      }
    >
      <Section title="Registry">
        <ListTable
          name="robots"
          sortedBy="Robot"
          path="/robots"
          params={{ simulated: false, retired: retired === "true" }}
          columns={columns}
          idOf={(robot) => robot.robotId}
          emptyText="There are none. A robot is registered when it first connects."
          filters={
            <Picker
              label="Which"
              name="retired"
              anyLabel="In the fleet"
              options={[{ value: "true", label: "Retired" }]}
            />
          }
        />
      </Section>
    </Page>
  );
}
