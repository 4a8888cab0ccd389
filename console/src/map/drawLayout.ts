// Draws the part of a map that stands still: its paths, nodes and points.
import type { Schemas } from "../api/types";
import type { Position } from "./geometry";
import type { Painter } from "./Painter";
import type { Scene } from "./scene";

const THIN_PATH_PX = 1;
const THICK_PATH_PX = 3;
/** Above this many pixels per metre, open paths are thick too. */
const THICK_PATH_SCALE = 15;

const PLAIN_NODE_PX = 5;
const HIGHLIGHTED_NODE_PX = 11;

const POINT_SIDE_METERS = 0.7;
const MIN_POINT_SIDE_PX = 3;
const MAX_POINT_SIDE_PX = 10;
const POINT_LABEL_OFFSET_PX = 22;

export function drawLayout(painter: Painter, scene: Scene): void {
  drawPaths(painter, scene);
  drawNodes(painter, scene);
  drawPoints(painter, scene.layout.points);
}

function drawPaths(painter: Painter, { layout, heldIds = [] }: Scene): void {
  const openLines: Position[][] = [];
  const closedLines: Position[][] = [];
  for (const path of layout.paths) {
    const line = path.points ?? [];
    if (path.isMaintenance || heldIds.includes(path.pathId)) {
      closedLines.push(line);
    } else {
      openLines.push(line);
    }
  }

  const openWidthPx =
    painter.scale > THICK_PATH_SCALE ? THICK_PATH_PX : THIN_PATH_PX;
  painter.strokeLines(openLines, "line", openWidthPx);
  painter.strokeLines(closedLines, "bad", THICK_PATH_PX);
}

function drawNodes(
  painter: Painter,
  { layout, heldIds = [], selectedId }: Scene,
): void {
  for (const node of layout.nodes) {
    if (node.nodeId === selectedId) {
      painter.fillSquare(node, "accent", HIGHLIGHTED_NODE_PX);
    } else if (node.isMaintenance || heldIds.includes(node.nodeId)) {
      painter.fillSquare(node, "bad", HIGHLIGHTED_NODE_PX);
    } else if (painter.showsDetail) {
      painter.fillSquare(node, "muted", PLAIN_NODE_PX);
    }
  }
}

function drawPoints(painter: Painter, points: Schemas["PointView"][]): void {
  const sidePx = Math.max(
    MIN_POINT_SIDE_PX,
    Math.min(MAX_POINT_SIDE_PX, painter.scale * POINT_SIDE_METERS),
  );

  for (const point of points) {
    const colour = point.type === "CHARGE" ? "warn" : "good";
    painter.fillSquare(point, colour, sidePx);

    if (painter.showsDetail) {
      // The label takes the colour that the square has just set.
      const { x, y } = painter.toPixel(point);
      painter.context.fillText(point.name ?? "", x, y + POINT_LABEL_OFFSET_PX);
    }
  }
}
