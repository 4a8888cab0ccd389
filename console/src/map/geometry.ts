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

export function distanceToLine(target: Position, line: Position[]): number {
  let leastMeters = Infinity;
  for (let index = 1; index < line.length; index++) {
    const nearest = nearestOnSegment(target, line[index - 1], line[index]);
    leastMeters = Math.min(leastMeters, distance(target, nearest));
  }
  return leastMeters;
}

function nearestOnSegment(
  target: Position,
  from: Position,
  to: Position,
): Position {
  const along =
    (target.x - from.x) * (to.x - from.x) +
    (target.y - from.y) * (to.y - from.y);
  const share = Math.max(0, Math.min(1, along / distance(from, to) ** 2 || 0));
  return {
    x: from.x + share * (to.x - from.x),
    y: from.y + share * (to.y - from.y),
  };
}

/** A ray from a position inside crosses the edge an odd number of times. */
export function isInside(target: Position, corners: Position[]): boolean {
  const crossed = corners.filter((from, index) => {
    const to = corners[(index + 1) % corners.length];
    const spansTheRay = from.y > target.y !== to.y > target.y;
    return (
      spansTheRay &&
      target.x <
        from.x + ((target.y - from.y) / (to.y - from.y)) * (to.x - from.x)
    );
  });
  return crossed.length % 2 === 1;
}

/** The middle of a line's middle segment, and which way that runs. */
export function middleOf(line: Position[]): {
  position: Position;
  headingRad: number;
} {
  const index = Math.floor(line.length / 2);
  const from = line[index - 1];
  const to = line[index];
  return {
    position: { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 },
    headingRad: Math.atan2(to.y - from.y, to.x - from.x),
  };
}
