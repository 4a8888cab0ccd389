// The drop-down list that changes which map is shown.
import type { ReactNode } from "react";
import { Select, type SelectOption } from "../ui/Select";
import { NO_MAP, type ShownMap } from "./useShownMap";

type MapPickerProps = { shownMap: ShownMap };

export function MapPicker({ shownMap }: MapPickerProps): ReactNode {
  const options: SelectOption[] = shownMap.publishedMaps.map((map) => ({
    value: map.mapVersionId,
    text: `${map.name} v${map.version}`,
  }));
  options.push({ value: NO_MAP, text: "Robots on no map" });

  return (
    <Select
      label="Map"
      value={shownMap.id}
      onChange={shownMap.pick}
      options={options}
    />
  );
}
