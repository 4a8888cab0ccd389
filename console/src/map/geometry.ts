// Positions on a map and on the canvas that shows it.

/** A position on the map, in metres. Its y axis points up. */
export type Position = { x: number; y: number };

/** A position on the canvas, in CSS pixels from the top left corner. */
export type Pixel = { x: number; y: number };

/** The size of the canvas, in CSS pixels. */
export type Size = { width: number; height: number };

export type Bounds = {
  left: number;
  right: number;
  bottom: number;
  top: number;
};

export function distance(from: Position, to: Position): number {
  return Math.hypot(to.x - from.x, to.y - from.y);
}

/** The candidate that is nearest to the target, if any is within the radius. */
export function nearestWithin<Candidate extends Position>(
  candidates: Candidate[],
  target: Position,
  radiusMeters: number,
): Candidate | undefined {
  let nearest: Candidate | undefined;
  let nearestMeters = radiusMeters;
  for (const candidate of candidates) {
    const meters = distance(target, candidate);
    if (meters < nearestMeters) {
      nearest = candidate;
      nearestMeters = meters;
    }
  }
  return nearest;
}

/** The smallest rectangle around the positions. Without any, it is the origin. */
export function boundsOf(positions: Position[]): Bounds {
  const first = positions[0] ?? { x: 0, y: 0 };
  const bounds = {
    left: first.x,
    right: first.x,
    bottom: first.y,
    top: first.y,
  };
  for (const { x, y } of positions) {
    bounds.left = Math.min(bounds.left, x);
    bounds.right = Math.max(bounds.right, x);
    bounds.bottom = Math.min(bounds.bottom, y);
    bounds.top = Math.max(bounds.top, y);
  }
  return bounds;
}
