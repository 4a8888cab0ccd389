// One teach session. The controls come first, so that Stop is in view on any screen.

import { SimpleGrid, Stack } from "@mantine/core";
import { type ReactNode, useMemo } from "react";

import { useAllItems, useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { useGroupSubscription } from "../live/groups";
import { MapView } from "../map/MapView";
import { liveMarkers } from "../map/markers";
import { useFloor } from "../map/useFloor";
import { useMapLayout } from "../map/useMapLayout";
import { RobotReadings } from "../robots/RobotReadings";
import { Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Status } from "../ui/Status";
import { DriveSection } from "./DriveSection";
import { PointsSection } from "./PointsSection";
import { Recording } from "./Recording";

export function SessionScreen({ id }: { id: string }): ReactNode {
  useGroupSubscription("TeachSession", [id]);
  return (
    <Loaded query={useResource("/teach/sessions/{id}", { id })}>
      {(session) => <SessionPage session={session} />}
    </Loaded>
  );
}

function SessionPage({
  session,
}: {
  session: Schemas["TeachSession"];
}): ReactNode {
  const { teachSessionId, robotId } = session;
  const points = useAllItems("/teach/sessions/{id}/points", {
    id: teachSessionId,
  }).data;
  const robot = useResource("/robots/{id}", { id: robotId }).data;
  const floor = useFloor(useMapLayout(session.mapVersionId), robot?.level);
  const waypoints = useMemo(
    () => points?.flatMap((point) => point.snapshot.pose ?? []),
    [points],
  );

  return (
    <Page
      title={`Teaching ${robotId}`}
      status={<Status state={session.status} />}
    >
      {session.errorMessage && (
        <Notice tone="bad">{session.errorMessage}</Notice>
      )}
      <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="sm">
        <Stack gap="sm">
          {["DRAFT", "RECORDING", "STOPPED"].includes(session.status) && (
            <DriveSection session={session} />
          )}
          <PointsSection
            session={session}
            points={points ?? []}
            floor={floor}
          />
        </Stack>
        <Section
          title="The robot"
          status={robot && <Status state={robot.activity} />}
        >
          <RobotReadings
            robotId={robotId}
            isOnline={robot?.connected ?? false}
          />
          <MapView
            floor={floor}
            getMarkers={() => liveMarkers(robot ? [robot] : [])}
            waypoints={waypoints}
          />
        </Section>
      </SimpleGrid>
      <Recording session={session} />
    </Page>
  );
}
