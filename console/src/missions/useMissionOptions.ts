// The missions that can be run or called, by name.

import { useAllItems } from "../api/queries";
import { compareNames } from "../ui/format";
import type { Option } from "../ui/Picker";

export function useMissionOptions(): Option[] {
  const missions = useAllItems("/missions").data ?? [];
  const runnable = missions.filter(
    (mission) => mission.publishedVersion && !mission.archivedAt,
  );
  const options = runnable.map((mission) => ({
    value: mission.missionId,
    label: `${mission.name} (v${mission.publishedVersion})`,
  }));
  return options.sort((one, other) => compareNames(one.label, other.label));
}
