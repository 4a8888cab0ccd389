// The Missions screen: one mission, or else the list of them all.
import type { ReactNode } from "react";
import { useResource } from "../../api/queries";
import { Loaded } from "../../ui/Loaded";
import { MissionListCard } from "./MissionListCard";
import { MissionView } from "./MissionView";

type MissionsScreenProps = { id?: string };

export function MissionsScreen({
  id: missionId,
}: MissionsScreenProps): ReactNode {
  const missionQuery = useResource(
    "/missions/{id}",
    missionId ? { id: missionId } : null,
  );

  if (!missionId) {
    return <MissionListCard />;
  }
  // The key keeps one mission's unsaved edits from showing in the next.
  return (
    <Loaded query={missionQuery}>
      {(mission) => <MissionView key={missionId} mission={mission} />}
    </Loaded>
  );
}
