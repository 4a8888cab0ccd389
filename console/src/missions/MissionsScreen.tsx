// All missions, and all their runs.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { FormButton } from "../ui/command/FormButton";
import { Page, Section, TabbedPanels } from "../ui/layout";
import { type Column, linkColumn, timeColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { navigate } from "../ui/url";
import { DETAIL_FIELDS } from "./detailFields";
import { MissionStatus } from "./MissionStatus";
import { RunTable } from "./RunTable";

const COLUMNS: Column<Schemas["Mission"]>[] = [
  linkColumn(
    "Mission",
    (mission) => mission.name,
    (mission) => `/missions/${mission.missionId}`,
  ),
  {
    header: "Status",
    value: (mission) => (mission.archivedAt ? "archived" : mission.status),
    cell: (mission) => <MissionStatus mission={mission} />,
  },
  { header: "Steps", value: (mission) => mission.steps.length },
  { header: "Description", value: (mission) => mission.description },
  timeColumn("Changed", (mission) => mission.updatedAt),
];

export function MissionsScreen(): ReactNode {
  const actions = (
    <>
      <FormButton
        label="Import"
        role="Planner"
        done="It is imported"
        fields={[
          {
            name: "file",
            label: "An exported mission",
            kind: "file",
            isRequired: true,
          },
        ]}
        onSubmit={importMission}
      />
      <FormButton
        label="New mission"
        submitLabel="Create"
        role="Operator"
        isPrimary
        fields={DETAIL_FIELDS}
        onSubmit={createMission}
      />
    </>
  );
  const missions = (
    <Section title="Newest first">
      <ListTable
        name="missions"
        path="/missions"
        params={{ order: "desc" }}
        columns={COLUMNS}
        idOf={(mission) => mission.missionId}
        emptyText="There are none yet. Teach one, or write one."
      />
    </Section>
  );
  return (
    <Page title="Missions" actions={actions}>
      <TabbedPanels panels={{ Missions: missions, Runs: <RunTable /> }} />
    </Page>
  );
}

async function createMission(body: Schemas["NewMission"]): Promise<void> {
  const mission = await call("post", "/missions", { body });
  navigate(`/missions/${mission.missionId}`);
}

async function importMission({ file }: { file: File }): Promise<void> {
  await call("post", "/missions/import", { body: file });
}
