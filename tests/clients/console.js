// Walks through the console as a user would. Arguments: the server's URL and the password of admin.
/* global document, window */
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, password] = process.argv.slice(2);
const HOSTILE = "<img src=x onerror=alert(1)>";
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
});
const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
page.setDefaultTimeout(60_000);
const errors = [];
page.on(
  "console",
  (message) => message.type() === "error" && errors.push(message.text()),
);
page.on("pageerror", (error) => errors.push(error.message));
page.on("dialog", () => errors.push("a dialog opened"));

const button = (name) => page.getByRole("button", { name, exact: true });
const link = (name) => page.getByRole("link", { name, exact: true }).first();
const shown = (text) => page.getByText(text, { exact: true }).first().waitFor();
const xBeyond = (meters) =>
  page.waitForFunction(
    (limit) => parseFloat(document.querySelector("dd").textContent) > limit,
    meters,
  );

async function look(name) {
  assert.equal(await page.locator("img").count(), 0);
  const folder = process.env.RETRACE_SCREENSHOTS;
  if (!folder) return;
  for (const [size, width, colorScheme] of [
    ["tablet", 820, "dark"],
    ["desktop", 1360, "light"],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(700);
    await page.screenshot({
      path: `${folder}/${name}-${size}.png`,
      fullPage: true,
    });
  }
}

try {
  await page.goto(url);
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(password);
  await button("Log in").click();
  await link("sim-002").click();
  await shown("Battery");

  await link("Teach").click();
  await button("Open session").waitFor();
  await page.getByLabel("Robot").selectOption("sim-001");
  await button("Open session").click();
  await button("Start").click();
  await page.getByRole("button", { name: "Forward" }).hover();
  await page.mouse.down();
  await xBeyond(0.1);
  await page.mouse.up();
  await shown("0.00 m/s");
  await page.getByLabel("Label").fill("first");
  await button("Capture point").click();
  await shown("first");
  await button("Capture point").focus();
  await page.keyboard.down("w");
  await xBeyond(1.5);
  await page.evaluate(() => window.dispatchEvent(new Event("blur")));
  await shown("0.00 m/s");
  await page.keyboard.up("w");
  await page.getByLabel("Label").fill("second");
  await button("Capture point").click();
  await shown("second");
  await look("teach");
  await page.getByLabel("Mission name").fill(HOSTILE);
  await button("Save as mission").click();

  await button("Publish").click();
  await page.getByLabel("Robot").selectOption("sim-001");
  await button("Dry run").click();
  await button("Run").click();
  await shown("DONE");
  await shown(HOSTILE);
  await look("mission");

  await page.getByRole("row", { name: "DONE" }).getByRole("link").click();
  await page.getByText("TaskCompleted").waitFor();
  await page.getByLabel("Moment").fill("500");
  await page.getByRole("row", { name: /sim-001 AUTO .* RUNNING/ }).waitFor();
  await look("history");

  await link("Missions").click();
  await shown(HOSTILE);
  await link("Fleet").click();
  await link("sim-002").click();
  await look("fleet");
  await link("Maps").click();
  await button("Simulate").waitFor();
  await look("maps");
  await link("Admin").click();
  const rebuilt = page.waitForResponse(
    (response) => response.url().includes("/rebuild") && response.ok(),
  );
  await page
    .getByRole("row", { name: /^missions/ })
    .getByRole("button")
    .click();
  await rebuilt;
  await page.getByRole("row", { name: /^missions\s+LIVE/ }).waitFor();
  await look("admin");
  assert.deepEqual(errors, []);

  await page.context().setOffline(true);
  await page.getByText("The connection is lost").waitFor();
} finally {
  errors.forEach((error) => console.error(error));
  await browser.close();
}
