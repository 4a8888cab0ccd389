// Which part of a map is in view. It fits itself to the map until the user pans or zooms.
import { type Pixel, type Position, type Size, boundsOf } from "./geometry";

// A scale is in pixels per metre.
const INITIAL_SCALE = 40;
const MIN_SCALE = 0.2;
const MAX_SCALE = 400;
const MAX_FITTED_SCALE = 70;

/** The room that a fitted map leaves for labels, on both sides together. */
const FIT_MARGIN: Size = { width: 90, height: 70 };

/** Added to a map's extent, which is zero for a single position. */
const FIT_PADDING_METERS = 1;

/** How far the map moves on the screen, and by what factor it grows. */
export type Movement = { rightPx?: number; downPx?: number; zoom?: number };

export class Viewport {
  /** The position that is in the middle of the canvas. */
  centre: Position = { x: 0, y: 0 };
  /** Pixels per metre. */
  scale = INITIAL_SCALE;

  private isMovedByUser = false;
  private fittedContentKey: string | null = null;

  move({ rightPx = 0, downPx = 0, zoom = 1 }: Movement): void {
    this.centre = {
      x: this.centre.x - rightPx / this.scale,
      y: this.centre.y + downPx / this.scale,
    };
    this.scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * zoom));
    this.isMovedByUser = true;
  }

  /** Undoes the user's panning and zooming, from the next frame on. */
  reset(): void {
    this.isMovedByUser = false;
    this.fittedContentKey = null;
  }

  /** `contentKey` stands for what is shown, so that the same content is fitted only once. */
  needsFit(contentKey: string): boolean {
    return !this.isMovedByUser && this.fittedContentKey !== contentKey;
  }

  fit(contentKey: string, positions: Position[], canvas: Size): void {
    const { left, right, bottom, top } = boundsOf(positions);
    const scaleForWidth =
      (canvas.width - FIT_MARGIN.width) / (right - left + FIT_PADDING_METERS);
    const scaleForHeight =
      (canvas.height - FIT_MARGIN.height) / (top - bottom + FIT_PADDING_METERS);

    this.centre = { x: (left + right) / 2, y: (bottom + top) / 2 };
    this.scale = Math.min(MAX_FITTED_SCALE, scaleForWidth, scaleForHeight);
    this.fittedContentKey = contentKey;
  }

  toPixel(position: Position, canvas: Size): Pixel {
    return {
      x: canvas.width / 2 + (position.x - this.centre.x) * this.scale,
      y: canvas.height / 2 - (position.y - this.centre.y) * this.scale,
    };
  }

  toPosition(pixel: Pixel, canvas: Size): Position {
    return {
      x: this.centre.x + (pixel.x - canvas.width / 2) / this.scale,
      y: this.centre.y - (pixel.y - canvas.height / 2) / this.scale,
    };
  }
}
