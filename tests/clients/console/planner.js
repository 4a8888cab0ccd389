// A planner draws a map, and an admin puts it to work. `sim-001` stands at the origin.

import assert from "node:assert/strict";

import { inspect, noScreenHasAFlaw } from "./inspection.js";
import {
  PASSWORD,
  addUser,
  api,
  eventually,
  itemsOf,
  logIn,
  play,
} from "./user.js";

/** That at which an empty map is shown. */
const PIXELS_PER_METER = 70;

await addUser("planner", "Planner");
const planner = await logIn("planner");
const admin = await logIn("admin");
let mapPath;

async function pixelAt(x, y) {
  const box = await planner.page
    .getByRole("img", { name: /^Map/ })
    .boundingBox();
  return [
    box.x + box.width / 2 + x * PIXELS_PER_METER,
    box.y + box.height / 2 - y * PIXELS_PER_METER,
  ];
}

async function clickMapAt(x, y, options) {
  await planner.page.mouse.click(...(await pixelAt(x, y)), options);
}

async function chooseTool(name) {
  await planner.page.getByRole("radiogroup").getByText(name).click();
}

/** Waits until the server has so many, and the editor lists them. */
async function untilThereAre(count, kind) {
  await eventually(
    async () => (await itemsOf(`${mapPath}/${kind}s`)).length === count,
  );
  await planner.page.getByLabel("Kind", { exact: true }).selectOption(kind);
  const rows = planner.page
    .getByRole("group", { name: "elements" })
    .locator("tbody tr");
  await eventually(async () => (await rows.count()) === count);
}

async function drawsNodesAndPaths() {
  await planner.follow("Maps");
  await planner.submit("Draw a map", { Name: "Hall" });
  await chooseTool("Node");
  mapPath = `/maps/${(await itemsOf("/maps"))[0].mapVersionId}`;

  await clickMapAt(0.1, 0.1, { clickCount: 2 });
  for (const [x, y] of [
    [2, 0],
    [2, 2],
    [0, 2],
  ]) {
    await clickMapAt(x, y);
  }
  await untilThereAre(4, "node");

  // Four clicks make two paths.
  await chooseTool("Path");
  for (const [x, y] of [
    [0, 0],
    [2, 0],
    [2, 2],
    [0, 2],
  ]) {
    await clickMapAt(x, y);
  }
  await untilThereAre(2, "path");
  await clickMapAt(2, 0);
  await clickMapAt(2, 2);
  await untilThereAre(3, "path");
}

async function movesDeletesAndUndoes() {
  await chooseTool("Select");
  await clickMapAt(2, 2);
  await planner.click("Delete");
  await untilThereAre(1, "path");
  await planner.click("Undo");
  await untilThereAre(3, "path");
  await planner.click("Redo");
  await untilThereAre(1, "path");
  await planner.click("Undo");
  await untilThereAre(3, "path");

  await clickMapAt(0, 2);
  await planner.sees("Node (0.0, 2.0)");
  await planner.page.mouse.down();
  await planner.page.mouse.move(...(await pixelAt(-1.1, 2.1)), { steps: 4 });
  await planner.page.mouse.up();
  await planner.sees("Node (-1.0, 2.0)");
}

async function addsAStationAZoneAndADoor() {
  await chooseTool("Station");
  await clickMapAt(2, 0);
  await planner.click("Edit");
  await planner.fill({ Name: "Shelf", "X (m)": "two" });
  await planner.dialog.getByRole("button", { name: "Save" }).click();
  await planner.sees("Enter a number");
  await inspect(planner, "form");
  await planner.fill({ "X (m)": "2" });
  await planner.send();
  await planner.sees("Point Shelf");
  await planner.sees("No mission uses it.");

  await chooseTool("Zone");
  for (const [x, y] of [
    [1, 1],
    [3, 1],
    [3, 3],
  ]) {
    await clickMapAt(x, y);
  }
  await planner.click("Finish the zone");
  await untilThereAre(1, "zone");

  await planner.page.getByLabel("Kind", { exact: true }).selectOption("device");
  await planner.click("Add");
  await planner.fill({ Name: "Gate", Kind: "DOOR" });
  await planner.dialog.getByLabel("The paths that it guards").first().click();
  await planner.page.getByRole("option", { name: /-1\.0/ }).first().click();
  await planner.dialog.getByRole("heading").click();
  await planner.send();
  await untilThereAre(1, "device");
  await inspect(planner, "map-editor");
}

async function publishesAndActivates() {
  await planner.submit("Change", { "parks after": "3600" });
  await planner.submit("Publish");
  await planner.click("Activate");
  await planner.sees("Robots that change to Hall v1: 0");
  assert.equal((await api("GET", mapPath)).isActive, false);
  await planner.click("Activate", planner.dialog);
  await planner.sees("It is active");
}

async function aPolicyThatAnotherHasChangedIsNotOverwritten() {
  await planner.click("Change");
  await planner.fill({ "parks after": "1000" });
  await api("PUT", `${mapPath}/policy`, {
    parking: { afterIdleSeconds: 2000 },
  });
  await planner.click("Save", planner.dialog);
  await planner.sees("Somebody else has changed this");
  await planner.click("Close", planner.dialog);
  await planner.sees("They park after 2000 s.");
}

async function theAdminSendsARobotToTheShelf() {
  await admin.open("/robots/sim-001");
  await admin.submit("Edit", { Map: { label: "Hall v1 (active)" } });
  await admin.submit("Motion limits", { "Top speed": "1.2" });
  await admin.sees("1.20 m/s");
  const { desired } = await api("GET", "/robots/sim-001/config");
  assert.ok(!desired.runtimeMode, "a form sends only what it is about");

  await admin.follow("Fleet");
  await admin.submit("New task", {
    "What to do": "GO_TO_POINT",
    Point: "Shelf",
  });
  await admin.follow("Tasks");
  await admin.row("Go to Shelf").getByText("Completed").waitFor();

  await admin.follow("Go to Shelf");
  await admin.click("Show events");
  await admin.row("Task completed").waitFor();
  await admin.click("Show routes");
  await admin.follow("On the floor");
  await admin.sees("2.0 m");
  await admin.follow("Tasks");

  await admin.openTab("New batch");
  for (const point of ["Shelf", "Nowhere"]) {
    await admin.submit("Add an order", {
      "What to do": "GO_TO_POINT",
      Point: point,
      "Your order number": `to ${point}`,
    });
  }
  await admin.click("Queue all");
  await admin.sees("No. 2:");
  await inspect(admin, "batch");
  await admin.click("Remove", admin.row("Nowhere"));
  await admin.click("Queue all");
  await admin.row("to Shelf").getByText("Completed").waitFor();

  await admin.openTab("Schedules");
  await admin.submit("New schedule", {
    Name: "Yearly",
    When: "0 6 1 6 *",
    "What to do": "GO_TO_POINT",
    Point: "Shelf",
  });
  await admin.confirm("Delete", admin.row("Yearly"));
}

async function theAdminManagesUsers() {
  await admin.follow("Admin");
  await admin.submit("Add a user", {
    Username: "wms",
    Kind: "SERVICE",
    Role: "Operator",
  });
  await admin.submit("Issue a key", { "What it is for": "Orders" });
  await admin.sees("It is not shown again.");
  await admin.click("Close", admin.dialog);
  await admin.click("Limit to robots");
  await admin.dialog.getByRole("switch").check();
  await admin.send();
  await admin.row("wms").getByText("None").waitFor();
  await inspect(admin, "admin-users");

  await admin.submit("Add a user", {
    Username: "leaver",
    Role: "Viewer",
    Password: PASSWORD,
  });
  await admin.page.getByRole("heading", { name: "leaver" }).waitFor();
  await admin.confirm("Erase");
  await admin.noLongerSees("leaver");
}

async function theAdminLooksAfterTheSystem() {
  await admin.openTab("Audit and proof");
  await admin.page
    .getByLabel("Action", { exact: true })
    .selectOption("activate");
  await admin.row("planner").getByText("Activate map").waitFor();
  await Promise.all([
    admin.page.waitForEvent("download"),
    admin.click("Download a checkpoint"),
  ]);
  await inspect(admin, "admin-audit");

  await admin.openTab("Read models");
  await admin.click("Rebuild", admin.row(/^missions/));
  await admin.sees("missions is rebuilt");

  await admin.openTab("Webhooks");
  await admin.click("Add a webhook");
  await admin.fill({ URL: "no address" });
  await admin.click("Add", admin.dialog);
  await admin.dialog.locator("[aria-invalid=true]").waitFor();
  await admin.click("Close", admin.dialog);

  await admin.click("Show feed");
  await admin.row("map.activated").waitFor();

  await admin.openTab("Event log");
  await admin.page.getByLabel("Kind", { exact: true }).selectOption("User");
  await admin.row("User erased").waitFor();
  await inspect(admin, "admin-events");

  await admin.openTab("Ingestion");
  await admin.sees("Every message could be read.");
  await inspect(admin, "admin-ingestion");
}

await play([
  drawsNodesAndPaths,
  movesDeletesAndUndoes,
  addsAStationAZoneAndADoor,
  publishesAndActivates,
  aPolicyThatAnotherHasChangedIsNotOverwritten,
  theAdminSendsARobotToTheShelf,
  theAdminManagesUsers,
  theAdminLooksAfterTheSystem,
  noScreenHasAFlaw,
]);
