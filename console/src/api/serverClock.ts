// Follows the server's clock through the header on its responses, because the browser's clock may
// be wrong.

/** The server's clock at a response, and this page's own at that moment. */
type ClockReading = { serverMs: number; pageMs: number };

let lastReading: ClockReading | null = null;

export function recordServerTime(response: Response): void {
  const serverTime = response.headers.get("retrace-time");
  if (serverTime) {
    lastReading = {
      serverMs: Date.parse(serverTime),
      pageMs: performance.now(),
    };
  }
}

/**
 * The time by the server's clock. It is a little behind, and unknown until the server has answered.
 */
export function serverNowMs(): number | null {
  if (!lastReading) {
    return null;
  }
  const elapsedMs = performance.now() - lastReading.pageMs;
  return lastReading.serverMs + elapsedMs;
}
