// Measures the frame rate of the fleet map while a simulation runs, against that of the login page.
// Arguments: the server's URL and the password of admin.
/* global requestAnimationFrame */
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, password] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
});
const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
let pushes = [];
page.on("websocket", (socket) =>
  socket.on("framereceived", ({ payload }) => pushes.push(payload)),
);

const measure = () =>
  page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const times = [await frame()];
    while (times.at(-1) - times[0] < 10_000) times.push(await frame());
    const gaps = times
      .slice(1)
      .map((time, index) => time - times[index])
      .sort((a, b) => a - b);
    return {
      fps: gaps.length / 10,
      p95Ms: Math.round(gaps[Math.floor(gaps.length * 0.95)]),
    };
  });

try {
  await page.goto(url);
  const baseline = await measure();
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Log in" }).click();
  await page.waitForTimeout(10_000);
  pushes = [];
  const map = await measure();
  const poses = pushes.filter((push) =>
    push.includes("robot.telemetry.updated"),
  );
  const robotsPushed = new Set(
    poses.map((push) => JSON.parse(push.slice(0, -1)).arguments[0].robotId),
  ).size;
  console.log(
    JSON.stringify({
      baseline,
      map,
      robotsPushed,
      pushesPerSecond: pushes.length / 10,
    }),
  );
  if (process.env.RETRACE_SCREENSHOTS)
    await page.screenshot({
      path: `${process.env.RETRACE_SCREENSHOTS}/frames.png`,
    });
} finally {
  await browser.close();
}
