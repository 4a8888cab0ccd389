// The real robots to pick from, by name, each with what it is doing.

import { useAllItems } from "../api/queries";
import { compareNames } from "../ui/format";
import type { Option } from "../ui/Picker";
import { stateInWords } from "../ui/Status";

export function useRobotOptions(): Option[] {
  const robots =
    useAllItems("/robots", { simulated: false, retired: false }).data ?? [];
  const options = robots.map(({ robotId, activity }) => ({
    value: robotId,
    label: `${robotId} (${stateInWords(activity).toLowerCase()})`,
  }));
  return options.sort((one, other) => compareNames(one.value, other.value));
}
