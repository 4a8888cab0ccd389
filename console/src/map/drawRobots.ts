// Draws the part of a map that moves: robots and their routes.
import type { Marker } from "./markers";
import type { Painter } from "./Painter";
import type { Scene } from "./scene";

const ROUTE_WIDTH_PX = 2;

const RADIUS_METERS = 0.35;
const MIN_RADIUS_PX = 4;
const MAX_RADIUS_PX = 13;

const THIN_OUTLINE_PX = 1;
const THICK_OUTLINE_PX = 2;
/** A marker with a larger radius than this gets the thick outline. */
const THICK_OUTLINE_RADIUS_PX = 5;

const LABEL_GAP_PX = 5;

export function drawRobots(
  painter: Painter,
  scene: Scene,
  markers: Marker[],
): void {
  painter.strokeLines(scene.routes ?? [], "accent", ROUTE_WIDTH_PX);
  drawMarkers(painter, markers, scene.selectedId);
}

/** Each marker is a disc, with a line from its centre in the direction of its heading. */
function drawMarkers(
  painter: Painter,
  markers: Marker[],
  selectedId: string | undefined,
): void {
  const { context } = painter;
  const radiusPx = Math.max(
    MIN_RADIUS_PX,
    Math.min(MAX_RADIUS_PX, painter.scale * RADIUS_METERS),
  );
  const outlinePx =
    radiusPx > THICK_OUTLINE_RADIUS_PX ? THICK_OUTLINE_PX : THIN_OUTLINE_PX;

  // The loop runs for every robot in every frame, so the colours are looked up before it.
  const onlineColour = painter.resolve("accent");
  const offlineColour = painter.resolve("muted");
  const textColour = painter.resolve("text");
  const outlineColour = painter.resolve("card");

  for (const marker of markers) {
    const { x, y } = painter.toPixel(marker);
    // Angles on a canvas run clockwise, and headings anticlockwise.
    const frontAngle = -marker.headingRad;

    context.fillStyle = marker.isOffline ? offlineColour : onlineColour;
    context.strokeStyle =
      marker.robotId === selectedId ? textColour : outlineColour;
    context.lineWidth = outlinePx;

    // The circle starts and ends at the front, so the line from there to the centre shows the
    // heading.
    context.beginPath();
    context.arc(x, y, radiusPx, frontAngle, frontAngle + 2 * Math.PI);
    context.fill();
    context.lineTo(x, y);
    context.stroke();

    if (painter.showsDetail) {
      context.fillStyle = textColour;
      context.fillText(marker.robotId, x, y - radiusPx - LABEL_GAP_PX);
    }
  }
}
