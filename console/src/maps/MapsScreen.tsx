// Every version of every map, and the ways to a new one.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { mapLabel, stateOfMap } from "../map/useMaps";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { Page, Section } from "../ui/layout";
import {
  type Column,
  linkColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { navigate } from "../ui/url";

const IMPORT_FIELDS: Field[] = [
  {
    name: "file",
    label: "File",
    kind: "file",
    isRequired: true,
    help: "LIF, openTCS, Open-RMF or a Moving AI grid.",
  },
  {
    name: "name",
    label: "Name",
    help: "With none, it has the name that the file gives it.",
  },
];

const COLUMNS: Column<Schemas["MapVersion"]>[] = [
  linkColumn("Map", mapLabel, (map) => `/maps/${map.mapVersionId}`),
  statusColumn("Status", stateOfMap),
  { header: "Nodes", value: (map) => map.nodeCount },
  { header: "Points", value: (map) => map.pointCount },
  timeColumn("Created", (map) => map.createdAt),
  { header: "Changes", value: (map) => map.changeSummary },
];

export function MapsScreen(): ReactNode {
  const actions = (
    <>
      <FormButton
        label="Draw a map"
        submitLabel="Create"
        role="Planner"
        fields={[{ name: "name", label: "Name", isRequired: true }]}
        onSubmit={createMap}
      />
      <FormButton
        label="Import a map"
        submitLabel="Import"
        role="Planner"
        isPrimary
        fields={IMPORT_FIELDS}
        onSubmit={importMap}
      />
    </>
  );
  return (
    <Page title="Maps" actions={actions}>
      <Section title="Versions">
        <ListTable
          name="maps"
          path="/maps"
          params={{ order: "desc" }}
          columns={COLUMNS}
          idOf={(map) => map.mapVersionId}
          emptyText="There is no map yet."
        />
      </Section>
    </Page>
  );
}

async function createMap({ name }: { name: string }): Promise<void> {
  const map = await call("post", "/maps", {
    body: { name, ifNameTaken: "refuse" },
  });
  navigate(`/maps/${map.mapVersionId}`);
}

async function importMap({
  file,
  name,
}: {
  file: File;
  name?: string;
}): Promise<void> {
  const map = await call("post", "/maps/import", {
    params: { name },
    body: file,
  });
  navigate(`/maps/${map.mapVersionId}`);
}
