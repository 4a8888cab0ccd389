// The selected node and the paths that touch it. In a draft, a point can be added at the node.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import type { MapLayout } from "../../map/useMapLayout";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { formatNumber } from "../../ui/format";
import { Select } from "../../ui/Select";
import { type Column, Table } from "../../ui/Table";
import { MaintenanceButton } from "./MaintenanceButton";

type MapNode = Schemas["NodeView"];
type MapPath = Schemas["PathView"];

const POINT_TYPES: Schemas["PointType"][] = ["PICK_DROP", "CHARGE", "OTHER"];

type NodeDetailsProps = {
  map: Schemas["MapVersion"];
  layout: MapLayout;
  node: MapNode;
};

export function NodeDetails({
  map,
  layout,
  node,
}: NodeDetailsProps): ReactNode {
  const { mapVersionId } = map;
  const paths = layout.paths.filter(
    (path) => path.fromNodeId === node.nodeId || path.toNodeId === node.nodeId,
  );

  const pathColumns: Column<MapPath>[] = [
    { header: "Path", cell: (path) => describePath(path, layout.nodes) },
    {
      header: "Length",
      cell: (path) => formatNumber(path.lengthMeters, 1, " m"),
    },
    {
      header: "",
      cell: (path) => (
        <MaintenanceButton
          mapVersionId={mapVersionId}
          collection="paths"
          elementId={path.pathId}
          isClosed={path.isMaintenance}
        />
      ),
    },
  ];

  return (
    <>
      <div className="row">
        <h2>
          {node.name} ({formatNumber(node.x, 1)}, {formatNumber(node.y, 1)})
        </h2>
        <MaintenanceButton
          mapVersionId={mapVersionId}
          collection="nodes"
          elementId={node.nodeId}
          isClosed={node.isMaintenance}
        />
      </div>
      {map.status === "DRAFT" && (
        <AddPointForm mapVersionId={mapVersionId} node={node} />
      )}
      <Table
        rows={paths}
        columns={pathColumns}
        emptyText="No path touches it."
      />
    </>
  );
}

type AddPointFormProps = { mapVersionId: string; node: MapNode };

function AddPointForm({ mapVersionId, node }: AddPointFormProps): ReactNode {
  async function addPoint({ name, type }: FormValues): Promise<void> {
    await call("post", "/maps/{id}/points", {
      params: { id: mapVersionId },
      body: {
        name,
        type: type as Schemas["PointType"],
        x: node.x,
        y: node.y,
        attachedNodeId: node.nodeId,
      },
    });
  }

  return (
    <Form requiredRole="Planner" submitLabel="Add point" onSubmit={addPoint}>
      <Field label="Point" name="name" />
      <Select label="Type" name="type" options={POINT_TYPES} />
    </Form>
  );
}

/** For example `N1 → N2`. */
function describePath(path: MapPath, nodes: MapNode[]): string {
  const from = nodes.find((node) => node.nodeId === path.fromNodeId);
  const to = nodes.find((node) => node.nodeId === path.toNodeId);
  const arrow = path.twoWay ? "↔" : "→";
  return `${from?.name ?? ""} ${arrow} ${to?.name ?? ""}`;
}
