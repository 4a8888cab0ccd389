// What the pointer and the keys do on a map: pan, zoom, pick and drag.

import {
  type ComponentProps,
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
  useRef,
} from "react";

import type { Position } from "./geometry";
import type { Movement, Viewport } from "./Viewport";

const PAN_STEP_PX = 40;
export const ZOOM_IN: Movement = { zoom: 1.3 };
export const ZOOM_OUT: Movement = { zoom: 0.77 };
const MOVEMENTS_BY_KEY: Partial<Record<string, Movement>> = {
  ArrowLeft: { rightPx: PAN_STEP_PX },
  ArrowRight: { rightPx: -PAN_STEP_PX },
  ArrowUp: { downPx: PAN_STEP_PX },
  ArrowDown: { downPx: -PAN_STEP_PX },
  "+": ZOOM_IN,
  "-": ZOOM_OUT,
};

/** A press that moves this far is a drag, and no longer a click. */
const DRAG_THRESHOLD_PX = 5;
/** A click hits what is within this distance. */
const HIT_RADIUS_PX = 14;

export type Drag = {
  move: (to: Position) => void;
  drop: (at: Position) => void;
};

/** Each gets a position, and how near to it an element must be to count as hit. */
export type GestureHandlers = {
  onPick?: (position: Position, hitRadiusMeters: number) => void;
  /** If it grabs nothing, the press pans the map. */
  onGrab?: (position: Position, hitRadiusMeters: number) => Drag | undefined;
};

type Press = { movedPx: number; drag?: Drag };

export function useMapGestures(
  viewport: Viewport,
  { onPick, onGrab }: GestureHandlers,
): ComponentProps<"canvas"> {
  const press = useRef<Press>({ movedPx: 0 });

  function positionOf(event: MouseEvent<HTMLCanvasElement>): Position {
    const box = event.currentTarget.getBoundingClientRect();
    return viewport.toPosition(
      { x: event.clientX - box.left, y: event.clientY - box.top },
      box,
    );
  }

  function onKeyDown(event: KeyboardEvent): void {
    const movement = MOVEMENTS_BY_KEY[event.key];
    if (movement) {
      event.preventDefault();
      viewport.move(movement);
    }
  }

  function onPointerDown(event: PointerEvent<HTMLCanvasElement>): void {
    event.currentTarget.setPointerCapture(event.pointerId);
    press.current = {
      movedPx: 0,
      drag: onGrab?.(positionOf(event), HIT_RADIUS_PX / viewport.scale),
    };
  }

  function onPointerMove(event: PointerEvent<HTMLCanvasElement>): void {
    if (!event.currentTarget.hasPointerCapture(event.pointerId)) {
      return;
    }
    press.current.movedPx += Math.hypot(event.movementX, event.movementY);
    const { drag, movedPx } = press.current;
    if (movedPx < DRAG_THRESHOLD_PX) {
      return;
    }
    if (drag) {
      drag.move(positionOf(event));
    } else {
      viewport.move({ rightPx: event.movementX, downPx: event.movementY });
    }
  }

  function onClick(event: MouseEvent<HTMLCanvasElement>): void {
    const { drag, movedPx } = press.current;
    if (movedPx >= DRAG_THRESHOLD_PX) {
      drag?.drop(positionOf(event));
    } else if (event.detail <= 1) {
      onPick?.(positionOf(event), HIT_RADIUS_PX / viewport.scale);
    }
  }

  return { onKeyDown, onPointerDown, onPointerMove, onClick };
}
