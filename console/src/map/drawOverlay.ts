// Draws what lies on a map for a while: routes, closures, heat, waypoints and the selection.

import { elementsOf } from "./elements";
import type { Painter } from "./Painter";
import type { Scene } from "./scene";
import type { Floor } from "./useFloor";

/** In pixels per metre. */
const NEAR_SCALE = 15;

export function drawOverlay(painter: Painter, scene: Scene): void {
  const { palette } = painter;
  drawHeat(painter, scene);
  drawRoutes(painter, scene);
  painter.strokeLines(scene.pickedLines ?? [], palette.selected, 4);

  for (const id of closedIds(scene)) {
    highlight(painter, scene.floor, id, palette.closed);
  }
  highlight(painter, scene.floor, scene.selectedId ?? "", palette.selected);
  drawWaypoints(painter, scene);
}

/** From afar they are hairlines, which take a fraction of the time to draw. */
function drawRoutes(painter: Painter, { routes = [] }: Scene): void {
  const colour = painter.palette.route;
  if (painter.scale > NEAR_SCALE) {
    painter.translucently(0.55, () => painter.strokeLines(routes, colour, 4));
  } else {
    painter.strokeLines(routes, colour, 1 / devicePixelRatio);
  }
}

function closedIds({ floor, heldIds = [] }: Scene): string[] {
  const closedNodes = floor.nodes.filter((node) => node.isMaintenance);
  const closedPaths = floor.paths.filter((path) => path.isMaintenance);
  return [
    ...heldIds,
    ...closedNodes.map((node) => node.nodeId),
    ...closedPaths.map((path) => path.pathId),
  ];
}

function highlight(
  painter: Painter,
  floor: Floor,
  id: string,
  colour: string,
): void {
  const element = elementsOf(floor).get(id);
  switch (element?.kind) {
    case "node":
    case "point":
    case "anchor":
      painter.strokeCircle(element.view, colour, 11);
      break;
    case "path":
      painter.strokeLines([element.view.points ?? []], colour, 5);
      break;
    case "zone":
      painter.translucently(0.3, () =>
        painter.fillPolygon(element.view.polygon ?? [], colour),
      );
      element.view.elementIds?.forEach((member) =>
        highlight(painter, floor, member, colour),
      );
      break;
    case "device":
      element.view.pathIds?.forEach((pathId) =>
        highlight(painter, floor, pathId, colour),
      );
      break;
  }
}

function drawHeat(painter: Painter, { floor, heatByNode }: Scene): void {
  for (const [id, heat] of heatByNode ?? []) {
    const element = elementsOf(floor).get(id);
    if (element?.kind === "node") {
      const radiusPx = Math.max(6, Math.min(28, painter.scale)) * (0.4 + heat);
      painter.translucently(0.15 + 0.5 * heat, () =>
        painter.fillCircle(element.view, painter.palette.closed, radiusPx),
      );
    }
  }
}

function drawWaypoints(painter: Painter, { waypoints = [] }: Scene): void {
  const { palette } = painter;
  painter.strokeLines([waypoints], palette.route, 2);
  waypoints.forEach((waypoint, index) => {
    painter.fillCircle(waypoint, palette.route, 9);
    painter.label(String(index + 1), waypoint, palette.background);
  });
}
