// Draws robots, each in its true size and in the colour of its activity.

import type { Marker } from "./markers";
import type { Painter } from "./Painter";
import { ACTIVITY_COLOURS } from "./palette";

const DEFAULT_WIDTH_METERS = 0.7;
const MIN_WIDTH_PX = 8;
/** Below this many pixels per metre, a large fleet has no names, headings or grants. */
const DETAIL_SCALE = 12;
const SMALL_FLEET = 30;

export function isDetailed(scale: number, markers: Marker[]): boolean {
  return scale > DETAIL_SCALE || markers.length <= SMALL_FLEET;
}

export function drawRobots(
  painter: Painter,
  markers: Marker[],
  selectedId?: string,
): void {
  const { palette } = painter;
  const showsDetail = isDetailed(painter.scale, markers);

  for (const marker of markers) {
    const widthPx = Math.max(
      MIN_WIDTH_PX,
      (marker.footprint?.widthMeters ?? DEFAULT_WIDTH_METERS) * painter.scale,
    );
    if (showsDetail) {
      drawBody(painter, marker, widthPx);
    } else {
      painter.fillSquare(marker, ACTIVITY_COLOURS[marker.activity], widthPx);
    }
    if (marker.isLoaded) {
      painter.fillSquare(marker, palette.load, Math.ceil(widthPx / 3));
    }

    const isInTrouble =
      marker.activity === "ESTOPPED" || marker.activity === "FAULTED";
    const isSelected = marker.robotId === selectedId;
    if (isInTrouble || isSelected) {
      painter.strokeCircle(
        marker,
        isInTrouble ? palette.closed : palette.selected,
        widthPx / 2 + 7,
      );
    }
    if (showsDetail || isInTrouble || isSelected) {
      painter.label(marker.robotId, marker, palette.text, -widthPx / 2 - 16);
    }
  }
}

/** A robot with no footprint is a disc. A wedge points to its front. */
function drawBody(painter: Painter, marker: Marker, widthPx: number): void {
  const { context } = painter;
  const { x, y } = painter.toPixel(marker);
  const lengthPx = marker.footprint
    ? Math.max(MIN_WIDTH_PX, marker.footprint.lengthMeters * painter.scale)
    : widthPx;

  context.save();
  context.translate(x, y);
  // Angles on a canvas run clockwise, and headings anticlockwise.
  context.rotate(-marker.headingRad);

  context.fillStyle = ACTIVITY_COLOURS[marker.activity];
  context.beginPath();
  context.roundRect(
    -lengthPx / 2,
    -widthPx / 2,
    lengthPx,
    widthPx,
    marker.footprint ? 3 : widthPx,
  );
  context.fill();

  context.fillStyle = "#ffffff";
  context.beginPath();
  context.moveTo(lengthPx * 0.45, 0);
  context.lineTo(lengthPx * 0.2, -widthPx * 0.2);
  context.lineTo(lengthPx * 0.2, widthPx * 0.2);
  context.fill();
  context.restore();
}
