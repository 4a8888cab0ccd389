// Measures the frame rate of the fleet map while a simulation runs, against that of the login page.
// Arguments: the server's URL and the password of admin. It prints the figures as one line of JSON.
/* global requestAnimationFrame */
import {
  DESKTOP_VIEWPORT,
  SCREENSHOT_FOLDER,
  launchChromium,
} from "./browser.js";

const WARM_UP_MS = 10_000;
const MEASURE_SECONDS = 10;

const [url, password] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: DESKTOP_VIEWPORT });

/** SignalR ends each push with this. */
const SEPARATOR = "\x1e";

/** The WebSocket messages that the hub has sent to the page. */
let messages = [];
page.on("websocket", (socket) => {
  socket.on("framereceived", ({ payload }) => messages.push(payload));
});

try {
  await page.goto(url);
  const baseline = await measureFrameRate();

  await logIn();
  await watchTheSimulation();
  await page.waitForTimeout(WARM_UP_MS);
  messages = [];
  const map = await measureFrameRate();

  const pushes = messages.flatMap((message) =>
    message.split(SEPARATOR).slice(0, -1),
  );
  const figures = {
    baseline,
    map,
    robotsPushed: countRobotsWithTelemetry(pushes),
    pushesPerSecond: pushes.length / MEASURE_SECONDS,
  };
  console.log(JSON.stringify(figures));

  if (SCREENSHOT_FOLDER) {
    await page.screenshot({ path: `${SCREENSHOT_FOLDER}/frames.png` });
  }
} finally {
  await browser.close();
}

async function logIn() {
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Log in" }).click();
}

async function watchTheSimulation() {
  await page.getByRole("link", { name: "Reports" }).click();
  await page.getByRole("tab", { name: "Simulations" }).click();
  await page.getByRole("link", { name: "Watch" }).click();
}

async function measureFrameRate() {
  const gapsMs = await page.evaluate(recordFrameGaps, MEASURE_SECONDS * 1000);
  gapsMs.sort((first, second) => first - second);

  const p95Index = Math.floor(gapsMs.length * 0.95);
  return {
    fps: gapsMs.length / MEASURE_SECONDS,
    p95Ms: Math.round(gapsMs[p95Index]),
  };
}

/**
 * Gives the time from each frame to the next. It runs in the page, so it can use nothing else in
 * this file.
 */
async function recordFrameGaps(durationMs) {
  function nextFrameTime() {
    return new Promise(requestAnimationFrame);
  }

  const startMs = await nextFrameTime();
  const gapsMs = [];
  let previousMs = startMs;
  while (previousMs - startMs < durationMs) {
    const frameMs = await nextFrameTime();
    gapsMs.push(frameMs - previousMs);
    previousMs = frameMs;
  }
  return gapsMs;
}

function countRobotsWithTelemetry(pushes) {
  const robotIds = new Set();
  for (const push of pushes) {
    if (push.includes("robot.telemetry.updated")) {
      const invocation = JSON.parse(push);
      robotIds.add(invocation.arguments[0].robotId);
    }
  }
  return robotIds.size;
}
