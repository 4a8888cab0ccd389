// What a click or a drag on the map does with each tool.

import { useState } from "react";

import { elementAt } from "../map/elements";
import { type Position, nearestWithin } from "../map/geometry";
import type { Floor } from "../map/useFloor";
import type { Drag } from "../map/useMapGestures";
import { reportFailure } from "../ui/command/feedback";
import { useUrlState } from "../ui/url";
import { type MapEdits, bodyOf } from "./useMapEdits";

const GRID_METERS = 0.5;
const FINEST_METERS = 0.01;
const LEAST_CORNERS = 3;

export const TOOL_HINTS = {
  Select: "Click an element to see it. Drag the selected node to move it.",
  Node: "Click to add a node.",
  Path: "Click one node and then another, to join them both ways.",
  Station: "Click a node to put a station on it.",
  Zone: "Click the corners of the zone.",
};

export type Tool = keyof typeof TOOL_HINTS;

export type Drawing = {
  tool: Tool;
  setTool: (tool: Tool) => void;
  snaps: boolean;
  setSnaps: (snaps: boolean) => void;
  selectedId: string;
  /** The corners of the zone that is being drawn, or where a dragged node would land. */
  waypoints: Position[];
  pick: (position: Position, radiusMeters: number) => void;
  grab: (position: Position, radiusMeters: number) => Drag | undefined;
  finishZone?: () => void;
};

export function useDrawing(
  floor: Floor,
  edits: MapEdits,
  isEditable: boolean,
): Drawing {
  const [chosenTool, setChosenTool] = useState<Tool>("Select");
  const [snaps, setSnaps] = useState(true);
  const [selectedId, select] = useUrlState("selected");
  const [waypoints, setWaypoints] = useState<Position[]>([]);
  const tool = isEditable ? chosenTool : "Select";
  const level = floor.level?.name;

  function setTool(next: Tool): void {
    setChosenTool(next);
    setWaypoints([]);
    select("");
  }

  function snapped({ x, y }: Position): Position {
    const step = snaps ? GRID_METERS : FINEST_METERS;
    const round = (meters: number): number =>
      Number((Math.round(meters / step) * step).toFixed(2));
    return { x: round(x), y: round(y) };
  }

  function send(edit: Promise<unknown>): void {
    edit.catch((error: Error) =>
      reportFailure("The map was not changed", error),
    );
  }

  /** Each path takes two clicks, so that none comes about between two that were meant apart. */
  function joinTo(nodeId: string): void {
    const isFirstEnd = !floor.nodes.some((node) => node.nodeId === selectedId);
    select(isFirstEnd ? nodeId : "");
    if (!isFirstEnd && nodeId !== selectedId) {
      send(
        edits.add("path", {
          fromNodeId: selectedId,
          toNodeId: nodeId,
          twoWay: true,
        }),
      );
    }
  }

  function pick(position: Position, radiusMeters: number): void {
    const node = nearestWithin(floor.nodes, position, radiusMeters);
    if (tool === "Select") {
      select(elementAt(floor, position, radiusMeters)?.id ?? "");
    } else if (tool === "Zone") {
      setWaypoints([...waypoints, snapped(position)]);
    } else if (
      tool === "Node" &&
      !nearestWithin(floor.nodes, snapped(position), FINEST_METERS)
    ) {
      send(edits.add("node", { ...snapped(position), level }));
    } else if (tool === "Path" && node) {
      joinTo(node.nodeId);
    } else if (tool === "Station" && node) {
      const name = unusedName("Station", floor.points);
      send(
        edits
          .add("point", {
            name,
            type: "PICK_DROP",
            x: node.x,
            y: node.y,
            level,
            attachedNodeId: node.nodeId,
          })
          .then(select),
      );
    }
  }

  function grab(position: Position, radiusMeters: number): Drag | undefined {
    const view = nearestWithin(floor.nodes, position, radiusMeters);
    const isSelected =
      view?.nodeId === selectedId ||
      floor.points.some(
        (point) =>
          point.pointId === selectedId && point.attachedNodeId === view?.nodeId,
      );
    if (!isEditable || tool !== "Select" || !view || !isSelected) {
      return undefined;
    }

    const node = { kind: "node", id: view.nodeId, name: "", view } as const;
    return {
      move: (to) => setWaypoints([snapped(to)]),
      drop: (at): void => {
        setWaypoints([]);
        send(edits.replace(node, { ...bodyOf(node), ...snapped(at) }));
      },
    };
  }

  function finishZone(): void {
    setTool("Select");
    send(
      edits
        .add("zone", {
          name: unusedName("Zone", floor.zones),
          polygon: waypoints,
          level,
        })
        .then(select),
    );
  }

  const canFinishZone = tool === "Zone" && waypoints.length >= LEAST_CORNERS;
  return {
    tool,
    setTool,
    snaps,
    setSnaps,
    selectedId,
    waypoints,
    pick,
    grab,
    finishZone: canFinishZone ? finishZone : undefined,
  };
}

function unusedName(stem: string, others: { name?: string | null }[]): string {
  let number = 1;
  while (others.some(({ name }) => name === `${stem} ${number}`)) {
    number++;
  }
  return `${stem} ${number}`;
}
