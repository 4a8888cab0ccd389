// Draws the part of a map that stands still, from the floor plan up to the names.

import { type Position, distance, middleOf } from "./geometry";
import type { Painter } from "./Painter";
import type { Floor } from "./useFloor";

/** At fewer pixels per metre, nodes and labels would cover each other. */
const DETAIL_SCALE = 10;
/** A path that is shorter on the screen gets no arrow, and its nodes no names. */
const ROOMY_PATH_PX = 26;
const ARROW_PX = 6;
const SCALE_BAR_PX = 120;

export function drawLayout(painter: Painter, floor: Floor): void {
  drawPlan(painter, floor);
  drawZones(painter, floor);
  drawPaths(painter, floor);
  drawNodes(painter, floor);
  drawPoints(painter, floor);
  drawDevices(painter, floor);
  drawNodeNames(painter, floor);
  drawScaleBar(painter);
}

/** Its origin is its top left corner. */
function drawPlan(painter: Painter, { level, planImage }: Floor): void {
  const plan = level?.floorPlan;
  if (!plan || !planImage) {
    return;
  }
  const { context } = painter;
  const { x, y } = painter.toPixel(plan.origin);
  const zoom = plan.metersPerPixel * painter.scale;
  context.save();
  context.translate(x, y);
  context.rotate(-(plan.rotationRad ?? 0));
  context.scale(zoom, zoom);
  context.filter = painter.palette.planFilter;
  painter.translucently(0.4, () => context.drawImage(planImage, 0, 0));
  context.restore();
}

function drawZones(painter: Painter, { zones }: Floor): void {
  const colour = painter.palette.zone;
  for (const { name, polygon } of zones) {
    if (polygon?.length) {
      painter.translucently(0.12, () => painter.fillPolygon(polygon, colour));
      painter.strokeLines([[...polygon, polygon[0]]], colour, 1);
      const top = polygon.reduce((highest, corner) =>
        corner.y > highest.y ? corner : highest,
      );
      painter.label(name, top, colour, -9);
    }
  }
}

function drawPaths(painter: Painter, { paths }: Floor): void {
  const lines = paths.map((path) => path.points ?? []);
  painter.strokeLines(
    lines,
    painter.palette.path,
    painter.scale > DETAIL_SCALE ? 2 : 1,
  );

  const directions = new Set(
    paths.map((path) => path.fromNodeId + path.toNodeId),
  );
  const oneWayPaths = paths.filter(
    (path) => !path.twoWay && !directions.has(path.toNodeId + path.fromNodeId),
  );
  const arrows = oneWayPaths.map((path) =>
    arrowOn(path.points ?? [], painter.scale),
  );
  painter.strokeLines(arrows, painter.palette.node, 2);
}

function arrowOn(line: Position[], scale: number): Position[] {
  if (
    line.length < 2 ||
    distance(line[0], line.at(-1)!) * scale < ROOMY_PATH_PX
  ) {
    return [];
  }
  const { position: tip, headingRad } = middleOf(line);
  const barb = (turnRad: number): Position => ({
    x: tip.x - (Math.cos(headingRad + turnRad) * ARROW_PX) / scale,
    y: tip.y - (Math.sin(headingRad + turnRad) * ARROW_PX) / scale,
  });
  return [barb(0.7), tip, barb(-0.7)];
}

function drawNodes(painter: Painter, { nodes, anchors }: Floor): void {
  if (painter.scale < DETAIL_SCALE && nodes.length > 500) {
    return;
  }
  for (const node of nodes) {
    painter.fillCircle(
      node,
      node.isParking ? painter.palette.route : painter.palette.node,
      node.isParking ? 5 : 3,
    );
  }
  anchors.forEach((anchor) =>
    painter.fillSquare(anchor, painter.palette.text, 4),
  );
}

function drawPoints(painter: Painter, { points }: Floor): void {
  const sidePx = Math.max(3, Math.min(13, painter.scale * 0.6));
  for (const point of points) {
    const colour =
      point.type === "CHARGE" ? painter.palette.charger : painter.palette.point;
    painter.fillSquare(point, colour, sidePx);
    if (painter.scale > DETAIL_SCALE || points.length < 50) {
      painter.label(point.name ?? "", point, colour, sidePx + 6);
    }
  }
}

function drawDevices(painter: Painter, { devices, paths }: Floor): void {
  const colour = painter.palette.device;
  for (const { name, pathIds = [] } of devices) {
    const lines = paths
      .filter((path) => pathIds.includes(path.pathId))
      .map((path) => path.points ?? []);
    painter.strokeLines(lines, colour, 4);
    if (lines[0]?.length > 1) {
      painter.label(name, middleOf(lines[0]).position, colour, -12);
    }
  }
}

function drawNodeNames(painter: Painter, { nodes }: Floor): void {
  if (painter.scale > ROOMY_PATH_PX || nodes.length < 100) {
    nodes.forEach((node) =>
      painter.label(node.name ?? "", node, painter.palette.faintText, 13),
    );
  }
}

function drawScaleBar(painter: Painter): void {
  const { context, size } = painter;
  const longestMeters = SCALE_BAR_PX / painter.scale;
  const decade = 10 ** Math.floor(Math.log10(longestMeters));
  const meters =
    decade * [5, 2, 1].find((factor) => factor * decade <= longestMeters)!;
  const widthPx = meters * painter.scale;

  context.fillStyle = painter.palette.faintText;
  context.fillRect(14, size.height - 12, widthPx, 2);
  context.fillText(
    `${Number(meters.toPrecision(1))} m`,
    14 + widthPx / 2,
    size.height - 22,
  );
}
