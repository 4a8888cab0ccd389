// Gives jogs and stops their expiry times, by the server's clock.
//
// A stop voids every jog that expires no later than it does. So each jog expires after the one
// before, and a stop carries the expiry of the last jog: it voids all that were sent before it, and
// none that is sent after it.
import { serverNowMs } from "../api/serverClock";

/** A jog that is held up for longer than this, in the browser or on its way, moves nothing. */
const JOG_LIFETIME_MS = 1000;

export class JogExpiry {
  private lastExpiryMs: number | null = null;

  /** The expiry for a new jog. There is none until the server's time is known. */
  next(): string | undefined {
    const nowMs = serverNowMs();
    if (nowMs !== null) {
      const afterLastMs = (this.lastExpiryMs ?? 0) + 1;
      this.lastExpiryMs = Math.max(nowMs + JOG_LIFETIME_MS, afterLastMs);
    }
    return this.last();
  }

  /** The expiry of the last jog, for a stop. */
  last(): string | undefined {
    if (!this.lastExpiryMs) {
      return undefined;
    }
    return new Date(this.lastExpiryMs).toISOString();
  }
}
