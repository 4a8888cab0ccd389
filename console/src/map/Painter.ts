// Draws shapes on one canvas for one frame, at map positions.

import type { Pixel, Position, Size } from "./geometry";
import type { Palette } from "./palette";
import type { Viewport } from "./Viewport";

/** Labels claim the cells of a grid, so that none covers another. */
const LABEL_CELL_PX = 13;
const LETTER_WIDTH_PX = 6.2;
const LONGEST_LABEL = 24;

/** What all canvases have in common in one frame. */
export type Frame = { size: Size; viewport: Viewport; palette: Palette };

export class Painter {
  readonly context: CanvasRenderingContext2D;
  readonly palette: Palette;
  readonly size: Size;
  private readonly viewport: Viewport;
  private readonly takenCells = new Set<string>();

  /** Covers the canvas with a picture of the same size, or else with the background. */
  constructor(
    canvas: HTMLCanvasElement,
    { size, viewport, palette }: Frame,
    picture?: HTMLCanvasElement,
  ) {
    resizeToDevicePixels(canvas, size);
    this.size = size;
    this.viewport = viewport;
    this.palette = palette;
    this.context = canvas.getContext("2d", { alpha: false })!;
    this.context.font = "11px system-ui";
    this.context.textAlign = "center";
    this.context.textBaseline = "middle";

    this.context.resetTransform();
    if (picture) {
      this.context.drawImage(picture, 0, 0);
    } else {
      this.context.fillStyle = palette.background;
      this.context.fillRect(0, 0, canvas.width, canvas.height);
    }
    this.context.scale(devicePixelRatio, devicePixelRatio);
  }

  /** Pixels per metre. */
  get scale(): number {
    return this.viewport.scale;
  }

  toPixel(position: Position): Pixel {
    return this.viewport.toPixel(position, this.size);
  }

  strokeLines(lines: Position[][], colour: string, widthPx: number): void {
    this.context.strokeStyle = colour;
    this.context.lineWidth = widthPx;
    this.context.beginPath();
    lines.forEach((line) => this.traceLine(line));
    this.context.stroke();
  }

  fillPolygon(corners: Position[], colour: string): void {
    this.context.fillStyle = colour;
    this.context.beginPath();
    this.traceLine(corners);
    this.context.fill();
  }

  fillSquare(centre: Position, colour: string, sidePx: number): void {
    const { x, y } = this.toPixel(centre);
    this.context.fillStyle = colour;
    const left = Math.round(x - sidePx / 2);
    const top = Math.round(y - sidePx / 2);
    this.context.fillRect(left, top, sidePx, sidePx);
  }

  fillCircle(centre: Position, colour: string, radiusPx: number): void {
    this.context.fillStyle = colour;
    this.traceCircle(centre, radiusPx);
    this.context.fill();
  }

  strokeCircle(centre: Position, colour: string, radiusPx: number): void {
    this.context.strokeStyle = colour;
    this.context.lineWidth = 3;
    this.traceCircle(centre, radiusPx);
    this.context.stroke();
  }

  translucently(opacity: number, draw: () => void): void {
    this.context.globalAlpha = opacity;
    draw();
    this.context.globalAlpha = 1;
  }

  /** It is left out if it would cover an earlier one. */
  label(text: string, position: Position, colour: string, downPx = 0): void {
    const shown = text.slice(0, LONGEST_LABEL);
    const { x, y: anchorY } = this.toPixel(position);
    const y = anchorY + downPx;
    const isInView =
      x > 0 && x < this.size.width && y > 0 && y < this.size.height;
    if (isInView && this.claimRoom({ x, y }, shown.length * LETTER_WIDTH_PX)) {
      if (colour !== this.palette.background) {
        this.clearRimAround(shown, { x, y });
      }
      this.context.fillStyle = colour;
      this.context.fillText(shown, x, y);
    }
  }

  /** So that no line runs through the letters. */
  private clearRimAround(text: string, { x, y }: Pixel): void {
    this.context.strokeStyle = this.palette.background;
    this.context.lineWidth = 3;
    this.context.lineJoin = "round";
    this.context.strokeText(text, x, y);
  }

  private claimRoom({ x, y }: Pixel, widthPx: number): boolean {
    const cellOf = (px: number): number => Math.floor(px / LABEL_CELL_PX);
    const cells: string[] = [];
    for (
      let column = cellOf(x - widthPx / 2);
      column <= cellOf(x + widthPx / 2);
      column++
    ) {
      cells.push(`${column},${cellOf(y - 5)}`, `${column},${cellOf(y + 5)}`);
    }
    if (cells.some((cell) => this.takenCells.has(cell))) {
      return false;
    }
    cells.forEach((cell) => this.takenCells.add(cell));
    return true;
  }

  private traceCircle(centre: Position, radiusPx: number): void {
    const { x, y } = this.toPixel(centre);
    this.context.beginPath();
    this.context.arc(x, y, radiusPx, 0, 2 * Math.PI);
  }

  private traceLine(line: Position[]): void {
    line.forEach((position, index) => {
      const { x, y } = this.toPixel(position);
      if (index === 0) {
        this.context.moveTo(x, y);
      } else {
        this.context.lineTo(x, y);
      }
    });
  }
}

function resizeToDevicePixels(canvas: HTMLCanvasElement, size: Size): void {
  const width = Math.round(size.width * devicePixelRatio);
  const height = Math.round(size.height * devicePixelRatio);

  // Setting a size resets the whole canvas, even if it is the same size.
  if (canvas.width !== width || canvas.height !== height) {
    canvas.width = width;
    canvas.height = height;
  }
}
