// Asks what other fleets would achieve, and puts the answers side by side.

import { Checkbox } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { labelOfVersion, mapOptions, usePublishedMaps } from "../map/useMaps";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import { type Field, readNumber } from "../ui/form/field";
import { formatProgress, formatTime } from "../ui/format";
import { Section } from "../ui/layout";
import {
  type Column,
  actionsColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";
import { Comparison } from "./Comparison";

type Study = Schemas["Study"];

const QUESTION_FIELDS: Field[] = [
  {
    name: "robots",
    label: "Sizes of fleet",
    isRequired: true,
    help: "Such as 2, 4, 8.",
    codec: { write: String, read: (text) => text.split(",").map(readNumber) },
  },
  { name: "orders/perHour", label: "Made-up orders an hour", kind: "number" },
  { name: "orders/hours", label: "For how many hours", kind: "number" },
  { name: "orders/from", label: "Or the real orders from", kind: "time" },
  { name: "orders/to", label: "Until", kind: "time" },
  { name: "seed", label: "Seed", kind: "number" },
];

export function Studies(): ReactNode {
  const maps = usePublishedMaps();
  const [compared, setCompared] = useUrlState("compare");
  const comparedIds = compared.split(",").filter(Boolean);
  const fields = [
    {
      name: "mapVersionId",
      label: "Map",
      isRequired: true,
      options: mapOptions(maps),
    },
    ...QUESTION_FIELDS,
  ];

  function toggle(id: string): void {
    setCompared(
      (comparedIds.includes(id)
        ? comparedIds.filter((other) => other !== id)
        : [...comparedIds, id]
      ).join(),
    );
  }

  async function ask(body: Schemas["StudyRequest"]): Promise<void> {
    toggle((await call("post", "/sim/studies", { body })).studyId);
  }

  const columns: Column<Study>[] = [
    {
      header: "Compare",
      cell: ({ studyId }) => (
        <Checkbox
          size="xs"
          aria-label="Compare"
          checked={comparedIds.includes(studyId)}
          onChange={() => toggle(studyId)}
        />
      ),
    },
    timeColumn("Asked", (study) => study.createdAt),
    {
      header: "Map",
      value: (study) => labelOfVersion(maps, study.mapVersionId),
    },
    { header: "Robots", value: (study) => study.robots.join(", ") },
    {
      header: "Orders",
      value: ({ orders }) =>
        orders.from
          ? `${formatTime(orders.from)} to ${formatTime(orders.to)}`
          : `${orders.perHour} an hour for ${orders.hours} h`,
    },
    statusColumn("Status", (study) => study.status),
    {
      header: "Progress",
      cell: (study) => study.errorMessage ?? formatProgress(study.progress),
    },
    actionsColumn(
      (study) =>
        !study.finishedAt && (
          <CommandButton
            label="Cancel"
            role="Planner"
            done="It is canceled"
            command={() =>
              call("post", "/sim/studies/{id}/cancel", {
                params: { id: study.studyId },
              })
            }
          />
        ),
    ),
  ];

  return (
    <>
      <Section
        title="Studies"
        actions={
          <FormButton
            label="New study"
            submitLabel="Run it"
            role="Planner"
            isPrimary
            fields={fields}
            onSubmit={ask}
          />
        }
      >
        <ListTable
          name="studies"
          path="/sim/studies"
          params={{ order: "desc" }}
          columns={columns}
          idOf={(study) => study.studyId}
          emptyText="A study says what more robots, or another map, would achieve."
        />
      </Section>
      <Comparison studyIds={comparedIds} maps={maps} />
    </>
  );
}
