// A map on a canvas, with pan and zoom. It draws in an animation loop of its own, apart from
// React's renders.

import { Button, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { type ReactNode, useEffect, useRef, useState } from "react";

import { MapRenderer } from "./MapRenderer";
import { PALETTES } from "./palette";
import type { Scene } from "./scene";
import {
  type GestureHandlers,
  ZOOM_IN,
  ZOOM_OUT,
  useMapGestures,
} from "./useMapGestures";
import { Viewport } from "./Viewport";

/** Scrolling this far zooms by a factor of e. */
const WHEEL_ZOOM_PX = 500;

export function MapView({
  onPick,
  onGrab,
  ...scene
}: Scene & GestureHandlers): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { ref: box, width, height } = useElementSize();
  const [viewport] = useState(() => new Viewport());
  const gestures = useMapGestures(viewport, { onPick, onGrab });
  const frame = {
    viewport,
    size: { width, height },
    palette: PALETTES[useComputedColorScheme()],
  };

  // The animation loop outlives each render, and reads the current props from here.
  const latest = useRef({ scene, frame });
  latest.current = { scene, frame };

  useEffect(() => {
    const renderer = new MapRenderer(canvas.current!);
    return animate((nowMs) =>
      renderer.drawFrame(latest.current.scene, latest.current.frame, nowMs),
    );
  }, []);

  useEffect(() => zoomOnWheel(canvas.current!, viewport), [viewport]);

  return (
    <div className="map" ref={box}>
      <canvas
        ref={canvas}
        tabIndex={0}
        role="img"
        aria-label="Map. Arrow keys pan, and plus and minus zoom."
        {...gestures}
      />
      <Button.Group className="map-buttons">
        <Button
          size="xs"
          variant="default"
          aria-label="Zoom in"
          onClick={() => viewport.move(ZOOM_IN)}
        >
          +
        </Button>
        <Button
          size="xs"
          variant="default"
          aria-label="Zoom out"
          onClick={() => viewport.move(ZOOM_OUT)}
        >
          −
        </Button>
        <Button size="xs" variant="default" onClick={() => viewport.reset()}>
          Fit
        </Button>
      </Button.Group>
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
