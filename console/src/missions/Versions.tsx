// A mission's versions, what each has changed, and the missions that call it.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { ActionButton, CommandButton } from "../ui/command/CommandButton";
import { formatDuration } from "../ui/format";
import { Hint, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Status } from "../ui/Status";
import {
  type Column,
  actionsColumn,
  linkColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";
import { StepSummary } from "./steps/StepSummary";

const CHANGE_COLUMNS: Column<Schemas["StepChange"]>[] = [
  {
    header: "Step",
    value: (change) => (change.toIndex ?? change.fromIndex ?? 0) + 1,
  },
  statusColumn("Change", (change) => change.change),
  {
    header: "Before",
    cell: (change) => change.before && <StepSummary step={change.before} />,
  },
  {
    header: "After",
    cell: (change) => change.after && <StepSummary step={change.after} />,
  },
];

const USAGE_COLUMNS: Column<Schemas["Usage"]>[] = [
  linkColumn(
    "Mission",
    (usage) => `${usage.name} v${usage.version}`,
    (usage) => `/missions/${usage.missionId}`,
  ),
  statusColumn("Status", (usage) => usage.status),
  {
    header: "Calls",
    cell: (usage) => (
      <>
        v{usage.pinnedVersion}{" "}
        {usage.behind && <Status state="BEHIND" tone="warn" />}
      </>
    ),
  },
];

export function Versions({
  mission,
}: {
  mission: Schemas["Mission"];
}): ReactNode {
  const params = { id: mission.missionId };
  const [compared, compare] = useUrlState("changes");

  const columns: Column<Schemas["MissionVersion"]>[] = [
    { header: "Version", value: (version) => version.version },
    statusColumn("Status", (version) => version.status),
    timeColumn("Published", (version) => version.publishedAt),
    { header: "Steps", value: (version) => version.steps.length },
    {
      header: "Takes about",
      cell: (version) => formatDuration(version.estimatedActionTimeSeconds),
    },
    actionsColumn(({ version, status }) => (
      <>
        {version > 1 && (
          <ActionButton
            label="Show changes"
            onClick={() => compare(String(version))}
          />
        )}
        {status === "SUPERSEDED" && (
          <CommandButton
            label="Revert to this"
            role="Operator"
            done={`A draft is open, with the steps of version ${version}`}
            command={() =>
              call("post", "/missions/{id}/draft", {
                params,
                body: { fromVersion: version },
              })
            }
          />
        )}
      </>
    )),
  ];

  return (
    <>
      <Section title="Versions">
        <ListTable
          name="versions"
          path="/missions/{id}/versions"
          params={params}
          columns={columns}
          idOf={(version) => version.version}
          emptyText=""
        />
      </Section>
      {compared && <Changes missionId={mission.missionId} version={compared} />}
    </>
  );
}

function Changes({
  missionId,
  version,
}: {
  missionId: string;
  version: string;
}): ReactNode {
  return (
    <Loaded
      query={useResource("/missions/{id}/versions/{n}/diff", {
        id: missionId,
        n: version,
      })}
    >
      {(diff) => (
        <Section
          title={`From version ${diff.fromVersion} to ${diff.toVersion}`}
        >
          <DataTable
            name="changes"
            rows={diff.changes}
            columns={CHANGE_COLUMNS}
            idOf={(change) => change.stepId + change.change}
            emptyText="No step has changed."
          />
          {diff.parameterChanges?.map(({ name, change }) => (
            <Hint key={name}>
              The parameter {name} is {change.toLowerCase()}.
            </Hint>
          ))}
        </Section>
      )}
    </Loaded>
  );
}

export function UsedBy({ missionId }: { missionId: string }): ReactNode {
  return (
    <Section title="Missions that call it">
      <ListTable
        name="callers"
        path="/missions/{id}/used-by"
        params={{ id: missionId }}
        columns={USAGE_COLUMNS}
        idOf={(usage) => JSON.stringify(usage)}
        emptyText="No mission calls it."
      />
    </Section>
  );
}
