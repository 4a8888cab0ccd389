// Everything about one robot.

import { SimpleGrid, Stack } from "@mantine/core";
import type { ReactNode } from "react";

import { Alarms } from "../alerts/Alarms";
import { call, callVersioned } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { EventsSection } from "../history/EventTable";
import { labelOfVersion, usePublishedMaps } from "../map/useMaps";
import { TaskTable } from "../tasks/TaskTable";
import { CommandButton } from "../ui/command/CommandButton";
import { EditButton } from "../ui/command/EditButton";
import { formatTime, inWords } from "../ui/format";
import { Facts, Link, Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { pathWith } from "../ui/url";
import { useRegistrationFields } from "./registration";
import { RobotCommands } from "./RobotCommands";
import { RobotPanel } from "./RobotPanel";
import { RobotSettings } from "./RobotSettings";

export function RobotScreen({ id }: { id: string }): ReactNode {
  const query = useResource("/robots/{id}", { id });
  const links = (
    <>
      <Link
        to={pathWith("/fleet", {
          selected: id,
          map: query.data?.mapVersionId ?? "none",
          level: query.data?.level,
        })}
      >
        On the floor
      </Link>
      <Link to={pathWith("/history", { robot: id })}>Its history</Link>
    </>
  );

  return (
    <Page title={`Robot ${id}`} actions={links}>
      <Loaded query={query}>
        {(robot) => (
          <SimpleGrid cols={{ base: 1, md: 2 }} spacing="sm">
            <Stack gap="sm">
              <RobotPanel robot={robot} />
              <RobotCommands robot={robot} />
            </Stack>
            <Stack gap="sm">
              <Registration robot={robot} />
              <RobotSettings robotId={id} />
            </Stack>
          </SimpleGrid>
        )}
      </Loaded>
      <Section title="Tasks">
        <TaskTable params={{ robotId: id }} />
      </Section>
      <Alarms robotId={id} />
      <EventsSection path="/robots/{id}/events" id={id} />
    </Page>
  );
}

function Registration({ robot }: { robot: Schemas["Robot"] }): ReactNode {
  const params = { id: robot.robotId };
  const fields = useRegistrationFields();
  const maps = usePublishedMaps();
  const facts = {
    Name: robot.name,
    Map: labelOfVersion(maps, robot.mapVersionId) ?? null,
    Level: robot.level ?? undefined,
    Site: robot.siteId ?? null,
    Service: inWords(robot.service),
    Dialect: robot.dialect ?? null,
    Model: [robot.vendor, robot.model].filter(Boolean).join(" ") || null,
    "Last heard": formatTime(robot.lastActive),
    Retired: robot.retiredAt ? formatTime(robot.retiredAt) : undefined,
  };

  const actions = (
    <>
      <EditButton<Schemas["RobotChanges"]>
        label="Edit"
        role="Admin"
        fields={fields}
        load={() => callVersioned("get", "/robots/{id}", { params })}
        onSubmit={(body, ifMatch) =>
          call("patch", "/robots/{id}", { params, body, ifMatch })
        }
      />
      <CommandButton
        label="Retire"
        role="Admin"
        question={`${robot.robotId} leaves the fleet, and gets no more work. Its history stays.`}
        done="It is retired"
        command={() => call("delete", "/robots/{id}", { params })}
      />
    </>
  );
  return (
    <Section title="Registration" actions={actions}>
      <Facts facts={facts} />
    </Section>
  );
}
