// The properties of each kind of element.

import { type ElementKind, elementOptions } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import type { Field } from "../ui/form/field";
import { type Option, optionsInWords } from "../ui/Picker";

const NAME: Field = { name: "name", label: "Name" };
const METADATA: Field = { name: "metadata", label: "Metadata", kind: "json" };
const VEHICLE_TYPES: Field = {
  name: "vehicleTypes",
  label: "Only these vehicle types",
  kind: "list",
};
const SPEED_LIMIT: Field = {
  name: "speedLimit",
  label: "Speed limit (m/s)",
  kind: "number",
};
const POSITION: Field[] = [
  { name: "x", label: "X (m)", kind: "number", isRequired: true },
  { name: "y", label: "Y (m)", kind: "number", isRequired: true },
];

export function fieldsOf(
  kind: ElementKind,
  layout: MapLayout,
  missions: Option[],
): Field[] {
  const optionsOf = (other: ElementKind): Option[] =>
    elementOptions(layout, other);
  const levels = layout.levels.map(({ name }) => ({
    value: name,
    label: name,
  }));
  const level: Field = {
    name: "level",
    label: "Level",
    options: levels,
    showsIf: () => levels.length > 0,
  };
  const requiredName = { ...NAME, isRequired: true };

  switch (kind) {
    case "node":
      return [
        NAME,
        level,
        ...POSITION,
        VEHICLE_TYPES,
        METADATA,
        {
          name: "isParking",
          label: "Idle robots may park here",
          kind: "switch",
        },
      ];
    case "path":
      return [
        NAME,
        { name: "twoWay", label: "Both ways", kind: "switch" },
        {
          name: "fromNodeId",
          label: "From",
          isRequired: true,
          options: optionsOf("node"),
        },
        {
          name: "toNodeId",
          label: "To",
          isRequired: true,
          options: optionsOf("node"),
        },
        SPEED_LIMIT,
        { name: "maxWidthMeters", label: "Widest robot (m)", kind: "number" },
        VEHICLE_TYPES,
        METADATA,
      ];
    case "point":
      return [
        NAME,
        {
          name: "type",
          label: "Type",
          isRequired: true,
          options: optionsInWords(["PICK_DROP", "CHARGE", "OTHER"]),
        },
        ...POSITION,
        { name: "headingRad", label: "Heading (rad)", kind: "number" },
        {
          name: "attachedNodeId",
          label: "Served from",
          options: optionsOf("node"),
        },
        ...missionFields("pick", missions),
        ...missionFields("drop", missions),
        level,
        METADATA,
      ];
    case "zone":
      return [
        requiredName,
        level,
        { name: "capacity", label: "Most robots", kind: "number" },
        SPEED_LIMIT,
        { name: "noStopping", label: "No stopping", kind: "switch" },
        {
          name: "singleDirection",
          label: "One direction at a time",
          kind: "switch",
        },
        { name: "polygon", label: "Corners", kind: "json" },
      ];
    case "device":
      return [
        requiredName,
        {
          name: "kind",
          label: "Kind",
          isRequired: true,
          options: optionsInWords(["DOOR", "LIFT", "STATION"]),
        },
        {
          name: "pathIds",
          label: "The paths that it guards",
          kind: "list",
          options: optionsOf("path"),
        },
        {
          name: "pointId",
          label: "A station's point",
          options: optionsOf("point"),
        },
        {
          name: "expectedWaitSeconds",
          label: "Usual wait (s)",
          kind: "number",
        },
      ];
    case "level":
      return [
        requiredName,
        { name: "elevationMeters", label: "Elevation (m)", kind: "number" },
        { name: "mapId", label: "Its mapId in VDA 5050" },
      ];
    case "anchor":
      return [
        { name: "qrCode", label: "Code", isRequired: true },
        {
          name: "pathId",
          label: "Path",
          isRequired: true,
          options: optionsOf("path"),
        },
        {
          name: "distanceAlongPath",
          label: "Along the path (m)",
          kind: "number",
          isRequired: true,
        },
        ...POSITION,
      ];
  }
}

function missionFields(end: "pick" | "drop", missions: Option[]): Field[] {
  return [
    {
      name: `${end}Mission/missionId`,
      label: `Mission for a ${end}`,
      options: missions,
    },
    {
      name: `${end}Mission/version`,
      label: `Version for a ${end}`,
      kind: "number",
    },
  ];
}
