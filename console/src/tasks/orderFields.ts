// What an order consists of, for a task and for a schedule of tasks.

import { useAllItems } from "../api/queries";
import { useMissionOptions } from "../missions/useMissionOptions";
import { useMapLayout } from "../map/useMapLayout";
import { useRobotOptions } from "../robots/useRobotOptions";
import type { Field, Inputs } from "../ui/form/field";
import { compareNames } from "../ui/format";
import type { Option } from "../ui/Picker";
import { useUrlState } from "../ui/url";

export const TASK_TYPES: Option[] = [
  { value: "PICK_DROP", label: "Carry a load" },
  { value: "GO_TO_POINT", label: "Go to a point" },
  { value: "CHARGE", label: "Charge" },
  { value: "RUN_MISSION", label: "Run a mission" },
  { value: "CUSTOM", label: "A maker's action" },
];

const PRIORITY_FIELD: Field = {
  name: "priority",
  label: "Priority",
  kind: "number",
  help: "A higher one goes first.",
};

export const URGENCY_FIELDS: Field[] = [
  PRIORITY_FIELD,
  { name: "deadlineAt", label: "Deadline", kind: "time", whenEmpty: null },
];

/** What a single order may say, and a schedule may not. */
export const TERM_FIELDS: Field[] = [
  { name: "deadlineAt", label: "Deadline", kind: "time" },
  { name: "notBefore", label: "Not before", kind: "time" },
  { name: "externalId", label: "Your order number" },
  { name: "after", label: "After these orders", kind: "list" },
];

/** `prefix` is where the order lies in the body. Places go by name, so a schedule outlasts a version. */
export function useOrderFields(prefix = ""): Field[] {
  const [shownMapId] = useUrlState("map");
  const activeMaps = useAllItems("/maps", { isActive: true }).data ?? [];
  const onlyMap = activeMaps.length === 1 ? activeMaps[0] : undefined;
  const shownMap = activeMaps.find((map) => map.mapVersionId === shownMapId);
  const { points } = useMapLayout((onlyMap ?? shownMap)?.mapVersionId);
  const pointNames = [...new Set(points.map((point) => point.name ?? ""))]
    .filter(Boolean)
    .sort(compareNames);
  const place = { isRequired: true, suggestions: pointNames };

  function isOfType(...types: string[]): (inputs: Inputs) => boolean {
    return (inputs) => types.includes(inputs[`${prefix}taskType`] as string);
  }

  const fields: Field[] = [
    {
      name: "taskType",
      label: "What to do",
      isRequired: true,
      options: TASK_TYPES,
    },
    {
      name: "robotId",
      label: "Robot",
      options: useRobotOptions(),
      help: "With none, the best free robot gets it.",
    },
    {
      name: "map",
      label: "Map",
      options: activeMaps.map(({ name }) => ({ value: name, label: name })),
      showsIf: () => activeMaps.length > 1,
    },
    {
      name: "parameters/from",
      label: "From",
      ...place,
      showsIf: isOfType("PICK_DROP"),
    },
    {
      name: "parameters/to",
      label: "To",
      ...place,
      showsIf: isOfType("PICK_DROP"),
    },
    { name: "loadId", label: "Load", showsIf: isOfType("PICK_DROP") },
    {
      name: "parameters/point",
      label: "Point",
      ...place,
      showsIf: isOfType("GO_TO_POINT", "CHARGE"),
    },
    {
      name: "parameters/missionId",
      label: "Mission",
      isRequired: true,
      options: useMissionOptions(),
      showsIf: isOfType("RUN_MISSION"),
    },
    {
      name: "parameters/arguments",
      label: "Arguments",
      kind: "json",
      showsIf: isOfType("RUN_MISSION"),
    },
    {
      name: "parameters/actionType",
      label: "Action",
      isRequired: true,
      showsIf: isOfType("CUSTOM"),
    },
    {
      name: "parameters/actionParameters",
      label: "Its parameters",
      kind: "json",
      showsIf: isOfType("CUSTOM"),
    },
    {
      name: "maxAttempts",
      label: "Robots that may try",
      kind: "number",
      showsIf: isOfType("PICK_DROP", "GO_TO_POINT", "CHARGE"),
    },
    PRIORITY_FIELD,
  ];
  return fields.map((field) => ({ ...field, name: prefix + field.name }));
}
