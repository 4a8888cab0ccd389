// Walks through the console as a user would.
// Arguments: the server's URL and the password of admin.
/* global document, window */
import assert from "node:assert/strict";
import {
  DESKTOP_VIEWPORT,
  SCREENSHOT_FOLDER,
  launchChromium,
} from "./browser.js";

const TIMEOUT_MS = 60_000;

/** If any screen took this name for HTML, it would have an image and open a dialog. */
const MISSION_NAME_WITH_MARKUP = "<img src=x onerror=alert(1)>";

const SCREENSHOT_DEVICES = [
  {
    name: "tablet",
    viewport: { width: 820, height: 900 },
    colorScheme: "dark",
  },
  { name: "desktop", viewport: DESKTOP_VIEWPORT, colorScheme: "light" },
];
const REDRAW_MS = 700;

const [url, password] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: DESKTOP_VIEWPORT });
page.setDefaultTimeout(TIMEOUT_MS);
const pageErrors = collectPageErrors();

try {
  await logIn();
  await selectRobot();

  await openTeachSession();
  await jogWithMouseAndLetGo();
  await capturePoint("first");
  await jogWithKeyAndLoseFocus();
  await capturePoint("second");
  await checkScreen("teach");
  await saveAsMission();

  await publishAndRunMission();
  await checkScreen("mission");

  await replayRun();
  await checkScreen("history");

  await findMissionInList();

  await returnToFleet();
  await checkScreen("fleet");

  await openMaps();
  await checkScreen("maps");

  await rebuildMissionsProjection();
  await checkScreen("admin");

  // This comes before going offline, which makes requests fail.
  assert.deepEqual(pageErrors, []);
  await loseConnection();
} finally {
  for (const error of pageErrors) {
    console.error(error);
  }
  await browser.close();
}

async function logIn() {
  await page.goto(url);
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill(password);
  await button("Log in").click();
}

async function selectRobot() {
  await link("sim-002").click();
  await waitForText("Battery");
}

async function openTeachSession() {
  await link("Teach").click();
  await button("Open session").waitFor();
  await page.getByLabel("Robot").selectOption("sim-001");
  await button("Open session").click();
  await button("Start").click();
}

async function jogWithMouseAndLetGo() {
  await page.getByRole("button", { name: "Forward" }).hover();
  await page.mouse.down();
  await waitUntilXExceeds(0.1);

  await page.mouse.up();
  await waitForStandstill();
}

/** The robot must stop while the key is still down. */
async function jogWithKeyAndLoseFocus() {
  // A key does not jog while a field has the focus.
  await button("Capture point").focus();
  await page.keyboard.down("w");
  await waitUntilXExceeds(1.5);

  await page.evaluate(() => window.dispatchEvent(new Event("blur")));
  await waitForStandstill();
  await page.keyboard.up("w");
}

async function capturePoint(label) {
  await page.getByLabel("Label").fill(label);
  await button("Capture point").click();
  await waitForText(label);
}

async function saveAsMission() {
  await page.getByLabel("Mission name").fill(MISSION_NAME_WITH_MARKUP);
  await button("Save as mission").click();
}

async function publishAndRunMission() {
  await button("Publish").click();
  await page.getByLabel("Robot").selectOption("sim-001");
  await button("Dry run").click();
  await button("Run").click();
  await waitForText("DONE");
  await waitForText(MISSION_NAME_WITH_MARKUP);
}

async function replayRun() {
  await row("DONE").getByRole("link").click();
  await page.getByText("TaskCompleted").waitFor();

  // The slider runs to 1000, so this is halfway through the run.
  await page.getByLabel("Moment").fill("500");
  await row(/sim-001 AUTO .* RUNNING/).waitFor();
}

async function findMissionInList() {
  await link("Missions").click();
  await waitForText(MISSION_NAME_WITH_MARKUP);
}

async function returnToFleet() {
  await link("Fleet").click();
  await link("sim-002").click();
}

async function openMaps() {
  await link("Maps").click();
  await button("Simulate").waitFor();
}

async function rebuildMissionsProjection() {
  await link("Admin").click();

  const rebuildAccepted = page.waitForResponse(
    (response) => response.url().includes("/rebuild") && response.ok(),
  );
  const projectionRow = row(/^missions/);
  await projectionRow.getByRole("button").click();
  await rebuildAccepted;

  await row(/^missions\s+LIVE/).waitFor();
}

async function loseConnection() {
  await page.context().setOffline(true);
  await page.getByText("The connection is lost").waitFor();
}

/** Checks that no markup has become an element, and takes screenshots if they are wanted. */
async function checkScreen(screenName) {
  const imageCount = await page.locator("img").count();
  assert.equal(imageCount, 0);

  if (SCREENSHOT_FOLDER) {
    await takeScreenshots(screenName);
  }
}

async function takeScreenshots(screenName) {
  for (const device of SCREENSHOT_DEVICES) {
    await page.setViewportSize(device.viewport);
    await page.emulateMedia({ colorScheme: device.colorScheme });
    await page.waitForTimeout(REDRAW_MS);
    await page.screenshot({
      path: `${SCREENSHOT_FOLDER}/${screenName}-${device.name}.png`,
      fullPage: true,
    });
  }
}

/** Gives a list that grows with each logged error, uncaught exception and dialog. */
function collectPageErrors() {
  const errors = [];
  page.on("console", (message) => {
    if (message.type() === "error") {
      errors.push(message.text());
    }
  });
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", () => errors.push("a dialog opened"));
  return errors;
}

function button(name) {
  return page.getByRole("button", { name, exact: true });
}

function link(name) {
  return page.getByRole("link", { name, exact: true }).first();
}

function row(name) {
  return page.getByRole("row", { name });
}

async function waitForText(text) {
  await page.getByText(text, { exact: true }).first().waitFor();
}

async function waitForStandstill() {
  await waitForText("0.00 m/s");
}

async function waitUntilXExceeds(meters) {
  await page.waitForFunction((limit) => {
    // X is the first of the robot's readings.
    const x = parseFloat(document.querySelector("dd").textContent);
    return x > limit;
  }, meters);
}
