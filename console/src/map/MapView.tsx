// A map on a canvas, with pan and zoom. It draws in an animation loop of its own, apart from
// React's renders.
import {
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
  type ReactNode,
  useEffect,
  useRef,
  useState,
} from "react";
import type { Position } from "./geometry";
import { MapRenderer } from "./MapRenderer";
import type { Scene } from "./scene";
import { type Movement, Viewport } from "./Viewport";

const PAN_STEP_PX = 40;
const ZOOM_IN: Movement = { zoom: 1.3 };
const ZOOM_OUT: Movement = { zoom: 0.77 };
const MOVEMENTS_BY_KEY: Partial<Record<string, Movement>> = {
  ArrowLeft: { rightPx: PAN_STEP_PX },
  ArrowRight: { rightPx: -PAN_STEP_PX },
  ArrowUp: { downPx: PAN_STEP_PX },
  ArrowDown: { downPx: -PAN_STEP_PX },
  "+": ZOOM_IN,
  "-": ZOOM_OUT,
};

/** Scrolling this far zooms by a factor of e. */
const WHEEL_ZOOM_PX = 500;

/** A press that moves this far is a drag, and no longer a click. */
const DRAG_THRESHOLD_PX = 5;

/** A click hits what is within this distance. */
const HIT_RADIUS_PX = 16;

type MapViewProps = Scene & {
  /** Gets the position of a click, and how near to it an element must be to count as hit. */
  onPick?: (position: Position, hitRadiusMeters: number) => void;
};

export function MapView({ onPick, ...scene }: MapViewProps): ReactNode {
  const layoutCanvas = useRef<HTMLCanvasElement>(null);
  const robotCanvas = useRef<HTMLCanvasElement>(null);
  const [viewport] = useState(() => new Viewport());
  const draggedPx = useRef(0);

  // The animation loop outlives each render, and reads the current props from here.
  const latestScene = useRef<Scene>(scene);
  latestScene.current = scene;

  useEffect(() => {
    const canvases = {
      layout: layoutCanvas.current!,
      robots: robotCanvas.current!,
    };
    const renderer = new MapRenderer(canvases, viewport);
    return animate((nowMs) => renderer.drawFrame(latestScene.current, nowMs));
  }, [viewport]);

  useEffect(() => zoomOnWheel(robotCanvas.current!, viewport), [viewport]);

  function handleKeyDown(event: KeyboardEvent): void {
    const movement = MOVEMENTS_BY_KEY[event.key];
    if (movement) {
      event.preventDefault();
      viewport.move(movement);
    }
  }

  function handlePointerDown(): void {
    draggedPx.current = 0;
  }

  function handlePointerMove(event: PointerEvent): void {
    const isPressed = event.buttons !== 0;
    if (isPressed) {
      viewport.move({ rightPx: event.movementX, downPx: event.movementY });
      draggedPx.current += Math.hypot(event.movementX, event.movementY);
    }
  }

  function handleClick(event: MouseEvent<HTMLCanvasElement>): void {
    if (draggedPx.current >= DRAG_THRESHOLD_PX) {
      return;
    }
    const canvas = event.currentTarget;
    const size = { width: canvas.clientWidth, height: canvas.clientHeight };
    const pixel = {
      x: event.nativeEvent.offsetX,
      y: event.nativeEvent.offsetY,
    };
    const position = viewport.toPosition(pixel, size);
    onPick?.(position, HIT_RADIUS_PX / viewport.scale);
  }

  return (
    <div className="map">
      <canvas ref={layoutCanvas} aria-hidden />
      <canvas
        ref={robotCanvas}
        tabIndex={0}
        role="img"
        aria-label="Map. Arrow keys pan, and plus and minus zoom."
        onKeyDown={handleKeyDown}
        onPointerDown={handlePointerDown}
        onPointerMove={handlePointerMove}
        onClick={handleClick}
      />
      <div className="row">
        <button aria-label="Zoom in" onClick={() => viewport.move(ZOOM_IN)}>
          +
        </button>
        <button aria-label="Zoom out" onClick={() => viewport.move(ZOOM_OUT)}>
          −
        </button>
        <button onClick={() => viewport.reset()}>Fit</button>
      </div>
    </div>
  );
}

/** Draws at once and then in every frame. It gives the function that stops it. */
function animate(draw: (nowMs: number) => void): () => void {
  let frameRequest = 0;

  function drawAndRepeat(nowMs: number): void {
    frameRequest = requestAnimationFrame(drawAndRepeat);
    draw(nowMs);
  }

  drawAndRepeat(performance.now());
  return () => cancelAnimationFrame(frameRequest);
}

/**
 * Gives the function that removes the listener. React's `onWheel` is passive, so it could not keep
 * the page from scrolling.
 */
function zoomOnWheel(
  canvas: HTMLCanvasElement,
  viewport: Viewport,
): () => void {
  function handleWheel(event: WheelEvent): void {
    event.preventDefault();
    viewport.move({ zoom: Math.exp(-event.deltaY / WHEEL_ZOOM_PX) });
  }

  canvas.addEventListener("wheel", handleWheel, { passive: false });
  return () => canvas.removeEventListener("wheel", handleWheel);
}
