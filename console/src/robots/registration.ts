// What the registry knows of a robot.

import { mapOptions, usePublishedMaps } from "../map/useMaps";
import type { Field } from "../ui/form/field";

export function useRegistrationFields(): Field[] {
  const emptiable: Field[] = [
    {
      name: "mapVersionId",
      label: "Map",
      options: mapOptions(usePublishedMaps()),
    },
    { name: "level", label: "Level" },
    { name: "siteId", label: "Site" },
    { name: "vehicleType", label: "Vehicle type" },
  ];
  return [
    { name: "name", label: "Name" },
    ...emptiable.map((field) => ({ ...field, whenEmpty: null })),
    { name: "ip", label: "IP address" },
    { name: "footprint/lengthMeters", label: "Length (m)", kind: "number" },
    { name: "footprint/widthMeters", label: "Width (m)", kind: "number" },
    {
      name: "loadedFootprint/lengthMeters",
      label: "Length with a load (m)",
      kind: "number",
    },
    {
      name: "loadedFootprint/widthMeters",
      label: "Width with a load (m)",
      kind: "number",
    },
  ];
}
