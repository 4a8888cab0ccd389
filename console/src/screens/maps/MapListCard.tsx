// Every map version, and the forms that import a map or create an empty one.
import { type ChangeEvent, type ReactNode, useRef } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { type Column, Table } from "../../ui/Table";

const COLUMNS: Column<Schemas["MapVersion"]>[] = [
  {
    header: "Name",
    cell: (map) => (
      <Link href={`/maps/${map.mapVersionId}`}>
        {map.name} v{map.version}
      </Link>
    ),
  },
  {
    header: "Status",
    cell: (map) => <Badge>{map.isActive ? "ACTIVE" : map.status}</Badge>,
  },
  { header: "Nodes", cell: (map) => map.nodeCount },
];

type MapListCardProps = {
  maps: Schemas["MapVersion"][];
  /** Gets the warnings of an import. */
  onWarnings: (warnings: Schemas["Fault"][]) => void;
};

export function MapListCard({ maps, onWarnings }: MapListCardProps): ReactNode {
  const [, navigate] = useLocation();
  const chosenFile = useRef<File>(undefined);

  function chooseFile(event: ChangeEvent<HTMLInputElement>): void {
    chosenFile.current = event.target.files?.[0];
  }

  async function importMap({ layout }: FormValues): Promise<void> {
    const imported = await call("post", "/maps/import", {
      params: { layout },
      body: chosenFile.current,
    });
    onWarnings(imported.warnings);
    navigate(`/maps/${imported.mapVersionId}`);
  }

  async function createMap({ name }: FormValues): Promise<void> {
    const created = await call("post", "/maps", { body: { name } });
    navigate(`/maps/${created.mapVersionId}`);
  }

  return (
    <Card title="Maps">
      <Table rows={maps} columns={COLUMNS} emptyText="No maps yet." />
      <Form requiredRole="Planner" submitLabel="Import" onSubmit={importMap}>
        <Field
          label="LIF, openTCS or grid file"
          type="file"
          onChange={chooseFile}
        />
        <Field label="Layout, if several" name="layout" required={false} />
      </Form>
      <Form requiredRole="Planner" submitLabel="Create" onSubmit={createMap}>
        <Field label="New map" name="name" />
      </Form>
    </Card>
  );
}
