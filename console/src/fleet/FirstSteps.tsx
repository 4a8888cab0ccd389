// Leads the first user of an empty installation from a map to a first task.

import { Code, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";

import { useAllItems, useResource } from "../api/queries";
import { Link, Section } from "../ui/layout";
import { Status } from "../ui/Status";

export function FirstSteps(): ReactNode {
  const tasks = useResource("/tasks", { limit: 1 }).data?.items;
  return tasks?.length === 0 ? <Checklist /> : null;
}

function Checklist(): ReactNode {
  const maps = useAllItems("/maps").data ?? [];
  const robots =
    useAllItems("/robots", { simulated: false, retired: false }).data ?? [];

  return (
    <Section title="First steps">
      <Stack component="ol" gap="xs" p={0} m={0}>
        <Step isDone={maps.length > 0}>
          <Link to="/maps">Import or draw a map.</Link>
        </Step>
        <Step isDone={maps.some((map) => map.isActive)}>
          Publish it, and activate it.
        </Step>
        <Step isDone={robots.length > 0}>
          Connect a robot. <Code>retrace sim</Code> starts simulated ones.
        </Step>
        <Step isDone={robots.some((robot) => robot.mapVersionId)}>
          <Link to="/robots">Open the robot</Link>, and give it the map under
          Edit.
        </Step>
        <Step isDone={false}>
          Click a place on the map, and send a robot there.
        </Step>
      </Stack>
    </Section>
  );
}

function Step({
  isDone,
  children,
}: {
  isDone: boolean;
  children: ReactNode;
}): ReactNode {
  return (
    <Text component="li" size="sm" display="block">
      <Status state={isDone ? "DONE" : "TO_DO"} /> {children}
    </Text>
  );
}
