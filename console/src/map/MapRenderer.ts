// Draws a scene on two stacked canvases. The layout can have thousands of elements, so it is drawn
// only when it would look different. Robots are drawn in every frame, on the canvas above it.
import { drawLayout } from "./drawLayout";
import { drawRobots } from "./drawRobots";
import type { Size } from "./geometry";
import type { Marker } from "./markers";
import { MarkerSmoother } from "./MarkerSmoother";
import { type Frame, Painter, resolveColour } from "./Painter";
import type { Scene } from "./scene";
import type { MapLayout } from "./useMapLayout";
import type { Viewport } from "./Viewport";

type Canvases = { layout: HTMLCanvasElement; robots: HTMLCanvasElement };

export class MapRenderer {
  private readonly canvases: Canvases;
  private readonly viewport: Viewport;
  private readonly smoother = new MarkerSmoother();
  /** All that the layout's picture depended on when it was last drawn. */
  private drawnLayoutInputs: unknown[] = [];

  constructor(canvases: Canvases, viewport: Viewport) {
    this.canvases = canvases;
    this.viewport = viewport;
  }

  drawFrame(scene: Scene, nowMs: number): void {
    const canvas = this.canvases.robots;
    const frame: Frame = {
      size: { width: canvas.clientWidth, height: canvas.clientHeight },
      viewport: this.viewport,
      style: getComputedStyle(canvas),
    };
    const targets = scene.getMarkers?.() ?? [];
    const markers = this.smoother.advance(targets, nowMs);

    this.fitToNewContent(scene.layout, markers, frame.size);
    this.drawLayoutIfChanged(scene, frame);
    drawRobots(new Painter(canvas, frame), scene, markers);
  }

  /** Fits the view to the layout or, if there is none, to the robots. */
  private fitToNewContent(
    layout: MapLayout,
    markers: Marker[],
    size: Size,
  ): void {
    const hasLayout = layout.nodes.length > 0;
    const content = hasLayout
      ? `map ${layout.nodes[0].mapVersionId}`
      : `${markers.length} robots`;
    const contentKey = `${content} at width ${size.width}`;

    if (this.viewport.needsFit(contentKey)) {
      const positions = hasLayout
        ? [...layout.nodes, ...layout.points]
        : markers;
      this.viewport.fit(contentKey, positions, size);
    }
  }

  private drawLayoutIfChanged(scene: Scene, frame: Frame): void {
    const inputs = [
      scene.layout,
      this.viewport.centre.x,
      this.viewport.centre.y,
      this.viewport.scale,
      frame.size.width,
      frame.size.height,
      (scene.heldIds ?? []).join(),
      scene.selectedId,
      // One colour is enough to notice a switch between the light and the dark theme.
      resolveColour(frame.style, "line"),
    ];
    const hasChanged = inputs.some(
      (input, index) => input !== this.drawnLayoutInputs[index],
    );

    if (hasChanged) {
      this.drawnLayoutInputs = inputs;
      drawLayout(new Painter(this.canvases.layout, frame), scene);
    }
  }
}
