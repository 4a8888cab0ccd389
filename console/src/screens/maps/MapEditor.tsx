// Shows one map version, and edits it with clicks while it is a draft. Each edit goes to the server
// at once.
import { type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { hasRole } from "../../api/login";
import type { Schemas } from "../../api/types";
import { type Position, nearestWithin } from "../../map/geometry";
import { MapView } from "../../map/MapView";
import { useMapLayout } from "../../map/useMapLayout";
import { Card } from "../../ui/Card";
import { CommandError } from "../../ui/CommandError";
import { useCommandRunner } from "../../ui/useCommandRunner";
import { NodeDetails } from "./NodeDetails";
import { VersionButtons } from "./VersionButtons";

type MapNode = Schemas["NodeView"];

const HINTS_BY_TOOL = {
  Select: "Click a node.",
  "Add node": "Click where it goes.",
  "Move node": "Click a node, then where it goes.",
  "Add path": "Click two nodes.",
};
type Tool = keyof typeof HINTS_BY_TOOL;
const TOOLS = Object.keys(HINTS_BY_TOOL) as Tool[];

/** Nodes are placed on a grid of 10 cm. */
const GRID_LINES_PER_METER = 10;

type MapEditorProps = {
  map: Schemas["MapVersion"];
  /** Gets the warnings of publishing. */
  onWarnings: (warnings: Schemas["Fault"][]) => void;
};

export function MapEditor({ map, onWarnings }: MapEditorProps): ReactNode {
  const layout = useMapLayout(map.mapVersionId);
  const [tool, setTool] = useState<Tool>("Select");
  const [selectedNodeId, setSelectedNodeId] = useState<string>();
  const { run, errorMessage } = useCommandRunner();

  const selectedNode = layout.nodes.find(
    (node) => node.nodeId === selectedNodeId,
  );
  const isEditable = map.status === "DRAFT" && hasRole("Planner");

  function handlePick(position: Position, hitRadiusMeters: number): void {
    const hitNode = nearestWithin(layout.nodes, position, hitRadiusMeters);
    applyTool(snapToGrid(position), hitNode);
    setSelectedNodeId(hitNode?.nodeId);
  }

  function applyTool(position: Position, hitNode: MapNode | undefined): void {
    switch (tool) {
      case "Select":
        break;
      case "Add node":
        void run(() => addNode(map, position));
        break;
      case "Move node":
        if (selectedNode && !hitNode) {
          void run(() => moveNode(map, selectedNode, position));
        }
        break;
      case "Add path":
        if (selectedNode && hitNode && hitNode !== selectedNode) {
          void run(() => addPath(map, selectedNode, hitNode));
        }
        break;
    }
  }

  function handlePublished(warnings: Schemas["Fault"][]): void {
    onWarnings(warnings);
    setTool("Select");
  }

  return (
    <Card
      title={`${map.name} v${map.version}`}
      toolbar={<VersionButtons map={map} onPublished={handlePublished} />}
    >
      <div className="row">
        {isEditable && <ToolButtons activeTool={tool} onChange={setTool} />}
        <span className="muted">{HINTS_BY_TOOL[tool]}</span>
        <CommandError message={errorMessage} />
      </div>
      <MapView
        layout={layout}
        selectedId={selectedNodeId}
        onPick={handlePick}
      />
      {selectedNode && (
        <NodeDetails map={map} layout={layout} node={selectedNode} />
      )}
    </Card>
  );
}

type ToolButtonsProps = { activeTool: Tool; onChange: (tool: Tool) => void };

function ToolButtons({ activeTool, onChange }: ToolButtonsProps): ReactNode {
  return TOOLS.map((tool) => (
    <button
      key={tool}
      aria-pressed={tool === activeTool}
      onClick={() => onChange(tool)}
    >
      {tool}
    </button>
  ));
}

function snapToGrid({ x, y }: Position): Position {
  return {
    x: Math.round(x * GRID_LINES_PER_METER) / GRID_LINES_PER_METER,
    y: Math.round(y * GRID_LINES_PER_METER) / GRID_LINES_PER_METER,
  };
}

async function addNode(
  map: Schemas["MapVersion"],
  { x, y }: Position,
): Promise<void> {
  await call("post", "/maps/{id}/nodes", {
    params: { id: map.mapVersionId },
    body: { name: `N${map.nodeCount + 1}`, x, y },
  });
}

async function moveNode(
  map: Schemas["MapVersion"],
  node: MapNode,
  { x, y }: Position,
): Promise<void> {
  await call("put", "/maps/{id}/nodes/{elementId}", {
    params: { id: map.mapVersionId, elementId: node.nodeId },
    body: { ...node, x, y },
  });
}

async function addPath(
  map: Schemas["MapVersion"],
  from: MapNode,
  to: MapNode,
): Promise<void> {
  await call("post", "/maps/{id}/paths", {
    params: { id: map.mapVersionId },
    body: { fromNodeId: from.nodeId, toNodeId: to.nodeId, twoWay: true },
  });
}
