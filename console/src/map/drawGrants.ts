// Draws the part of each robot's way that it has been granted.

import { type Position, distanceToLine } from "./geometry";
import type { Marker } from "./markers";
import type { Painter } from "./Painter";

/** A robot that is farther than this from its grant has left it behind. */
const ON_THE_LINE_METERS = 0.2;
const WIDTH_PX = 5;

export function drawGrants(
  painter: Painter,
  markers: Marker[],
  lines: Map<string, Position[]>,
): void {
  const linesAhead = markers.map((marker) =>
    lineAhead(marker, lines.get(marker.robotId) ?? []),
  );
  painter.strokeLines(linesAhead, painter.palette.grant, WIDTH_PX);
}

function lineAhead(robot: Position, line: Position[]): Position[] {
  const next = line.findLastIndex(
    (corner, index) =>
      index > 0 &&
      distanceToLine(robot, [line[index - 1], corner]) < ON_THE_LINE_METERS,
  );
  return next < 0 ? [] : [robot, ...line.slice(next)];
}
