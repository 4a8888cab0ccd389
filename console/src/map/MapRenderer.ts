// Draws a scene in three layers: the layout, which can have thousands of elements, what lies on it,
// and the robots. Each is drawn over a picture of those below, and only when it would look
// different. The page gets one opaque canvas, which a browser with no GPU can simply copy.

import { drawGrants } from "./drawGrants";
import { drawLayout } from "./drawLayout";
import { drawOverlay } from "./drawOverlay";
import { drawRobots, isDetailed } from "./drawRobots";
import { type Size, distance } from "./geometry";
import type { Marker } from "./markers";
import { MarkerSmoother } from "./MarkerSmoother";
import { type Frame, Painter } from "./Painter";
import type { Scene } from "./scene";

const LEAST_VISIBLE_PX = 0.5;
/** From afar, a robot is a square that lies on whole pixels. */
const LEAST_VISIBLE_FROM_AFAR_PX = 1;

export class MapRenderer {
  private readonly canvas: HTMLCanvasElement;
  private readonly smoother = new MarkerSmoother();
  /** The layout alone, so that a new route does not have it drawn again. */
  private readonly layoutPicture = document.createElement("canvas");
  /** The layout with its overlay. */
  private readonly floorPicture = document.createElement("canvas");
  private readonly layoutInputs = new ChangeDetector();
  private readonly overlayInputs = new ChangeDetector();
  private readonly grantInputs = new ChangeDetector();
  private drawnMarkers: Marker[] = [];

  constructor(canvas: HTMLCanvasElement) {
    this.canvas = canvas;
  }

  drawFrame(scene: Scene, frame: Frame, nowMs: number): void {
    if (frame.size.width === 0 || frame.size.height === 0) {
      return;
    }
    const markers = this.smoother.advance(scene.getMarkers?.() ?? [], nowMs);
    fitToNewContent(scene, markers, frame);
    const hasNewFloor = this.drawFloorIfChanged(scene, frame);
    const { scale } = frame.viewport;
    const grants = isDetailed(scale, markers) ? scene.getGrants?.() : undefined;
    const hasNewGrants = this.grantInputs.differ([grants]);

    if (
      hasNewFloor ||
      hasNewGrants ||
      !looksTheSame(markers, this.drawnMarkers, scale)
    ) {
      this.drawnMarkers = markers;
      const painter = new Painter(this.canvas, frame, this.floorPicture);
      if (grants) {
        drawGrants(painter, markers, grants);
      }
      drawRobots(painter, markers, scene.selectedId);
    }
  }

  /** Says whether it has drawn. */
  private drawFloorIfChanged(scene: Scene, frame: Frame): boolean {
    const { viewport, size, palette } = frame;
    const hasNewLayout = this.layoutInputs.differ([
      scene.floor,
      viewport.centre,
      viewport.scale,
      size.width,
      size.height,
      palette,
    ]);
    const hasNewOverlay = this.overlayInputs.differ([
      scene.routes,
      scene.pickedLines,
      scene.heldIds?.join(),
      scene.selectedId,
      scene.heatByNode,
      scene.waypoints,
    ]);

    if (hasNewLayout) {
      drawLayout(new Painter(this.layoutPicture, frame), scene.floor);
    }
    if (hasNewLayout || hasNewOverlay) {
      const painter = new Painter(this.floorPicture, frame, this.layoutPicture);
      drawOverlay(painter, scene);
    }
    return hasNewLayout || hasNewOverlay;
  }
}

function looksTheSame(
  markers: Marker[],
  drawn: Marker[],
  scale: number,
): boolean {
  const showsDetail = isDetailed(scale, markers);

  function hasMovedVisibly(marker: Marker, before: Marker): boolean {
    const movedPx = distance(marker, before) * scale;
    if (!showsDetail) {
      return movedPx >= LEAST_VISIBLE_FROM_AFAR_PX;
    }
    // Its edge is about half a metre from its centre.
    const turnedMeters = Math.abs(marker.headingRad - before.headingRad) / 2;
    return movedPx + turnedMeters * scale >= LEAST_VISIBLE_PX;
  }

  function isInPlace(marker: Marker, index: number): boolean {
    const before = drawn[index];
    const isUnchanged =
      marker.robotId === before.robotId &&
      marker.activity === before.activity &&
      marker.isLoaded === before.isLoaded;
    return isUnchanged && !hasMovedVisibly(marker, before);
  }
  return markers.length === drawn.length && markers.every(isInPlace);
}

/** Fits the view to the floor or, if there is none, to the robots and the waypoints. */
function fitToNewContent(
  { floor, waypoints = [] }: Scene,
  markers: Marker[],
  { viewport, size }: Frame,
): void {
  const content = floor.mapVersionId
    ? `${floor.mapVersionId} ${floor.level?.name}`
    : `${markers.length + waypoints.length} things`;
  const contentKey = `${content} in ${roughly(size)}`;
  if (viewport.needsFit(contentKey)) {
    viewport.fit(
      contentKey,
      [
        ...floor.nodes,
        ...floor.points,
        ...(floor.mapVersionId ? [] : [...markers, ...waypoints]),
      ],
      size,
    );
  }
}

/** A banner that comes or goes changes the height a little, and is no reason to move the view. */
function roughly({ width, height }: Size): string {
  return `${width} by ${Math.round(height / 200)}`;
}

class ChangeDetector {
  private lastInputs: unknown[] = [];

  differ(inputs: unknown[]): boolean {
    const hasChanged = inputs.some(
      (input, index) => input !== this.lastInputs[index],
    );
    this.lastInputs = inputs;
    return hasChanged;
  }
}
