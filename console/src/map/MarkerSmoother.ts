// Poses come a few times a second. A marker glides to each within about that time, and jumps if it
// is far.
import { distance } from "./geometry";
import type { Marker } from "./markers";

/** The time constant of the exponential smoothing. */
const SMOOTHING_MS = 100;
const MAX_GLIDE_METERS = 2;

export class MarkerSmoother {
  private shownByRobot = new Map<string, Marker>();
  private shownAtMs = 0;

  /**
   * Moves each marker from where it was last shown towards its target, and gives the markers to
   * show now.
   */
  advance(targets: Marker[], nowMs: number): Marker[] {
    const elapsedMs = Math.max(0, nowMs - this.shownAtMs);
    const fraction = 1 - Math.exp(-elapsedMs / SMOOTHING_MS);
    const markers = targets.map((target) => this.moveTowards(target, fraction));

    this.shownByRobot = new Map(
      markers.map((marker) => [marker.robotId, marker]),
    );
    this.shownAtMs = nowMs;
    return markers;
  }

  private moveTowards(target: Marker, fraction: number): Marker {
    const shown = this.shownByRobot.get(target.robotId);
    if (!shown || distance(shown, target) > MAX_GLIDE_METERS) {
      return target;
    }
    return {
      ...target,
      x: shown.x + (target.x - shown.x) * fraction,
      y: shown.y + (target.y - shown.y) * fraction,
    };
  }
}
