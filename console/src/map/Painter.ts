// Draws shapes on one canvas for one frame, at map positions and in the colours of the page's
// theme.
import type { Pixel, Position, Size } from "./geometry";
import type { Viewport } from "./Viewport";

/** At this many pixels per metre or fewer, labels and plain nodes would cover each other. */
const DETAIL_SCALE = 8;

/** The name of a colour variable in `styles/theme.css`. */
export type ThemeColour =
  "accent" | "bad" | "card" | "good" | "line" | "muted" | "text" | "warn";

/** What both canvases have in common in one frame. */
export type Frame = {
  size: Size;
  viewport: Viewport;
  style: CSSStyleDeclaration;
};

export function resolveColour(
  style: CSSStyleDeclaration,
  colour: ThemeColour,
): string {
  return style.getPropertyValue(`--${colour}`);
}

export class Painter {
  readonly context: CanvasRenderingContext2D;
  private readonly frame: Frame;

  /** Clears the canvas. */
  constructor(canvas: HTMLCanvasElement, frame: Frame) {
    resizeToDevicePixels(canvas, frame.size);

    this.frame = frame;
    this.context = canvas.getContext("2d")!;
    this.context.font = "12px system-ui";
    this.context.textAlign = "center";
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.clearRect(0, 0, frame.size.width, frame.size.height);
  }

  /** Pixels per metre. */
  get scale(): number {
    return this.frame.viewport.scale;
  }

  get showsDetail(): boolean {
    return this.scale > DETAIL_SCALE;
  }

  resolve(colour: ThemeColour): string {
    return resolveColour(this.frame.style, colour);
  }

  toPixel(position: Position): Pixel {
    return this.frame.viewport.toPixel(position, this.frame.size);
  }

  strokeLines(lines: Position[][], colour: ThemeColour, widthPx: number): void {
    this.context.strokeStyle = this.resolve(colour);
    this.context.lineWidth = widthPx;
    this.context.beginPath();
    for (const line of lines) {
      this.traceLine(line);
    }
    this.context.stroke();
  }

  fillSquare(centre: Position, colour: ThemeColour, sidePx: number): void {
    const { x, y } = this.toPixel(centre);
    this.context.fillStyle = this.resolve(colour);
    this.context.fillRect(x - sidePx / 2, y - sidePx / 2, sidePx, sidePx);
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
