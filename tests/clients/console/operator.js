// An operator teaches and runs a mission beside a fleet at work, and an analyst looks back.
// `sim-001` is free and on no map, and the other robots carry loads.

/* global window */

import assert from "node:assert/strict";

import { inspect, noScreenHasAFlaw } from "./inspection.js";
import { addUser, api, eventually, itemsOf, logIn, play } from "./user.js";

/** If any screen took this name for HTML, it would have an image and open a dialog. */
const NAME_WITH_MARKUP = "<img src=x onerror=alert(1)>";

await addUser("lead", "Planner");
await addUser("analyst", "Viewer");
const lead = await logIn("lead");
const analyst = await logIn("analyst");

async function watchesTheFleetAndClosesAPlace() {
  await lead.click("sim-002");
  await lead.sees("Heading");
  await inspect(lead, "fleet");

  await lead.submit("Close a place", {
    Node: { label: "5,0" },
    Reason: "a spill",
  });
  await analyst.row("a spill").waitFor();
  assert.equal(await analyst.button("Open").count(), 0);
  await lead.confirm("Open", lead.row("a spill"));
  await analyst.sees("Nothing is closed.");
}

async function asksForAWayAndClosesAnAisleBothWays() {
  const [map] = await itemsOf("/maps");
  const points = await itemsOf(`/maps/${map.mapVersionId}/points`);
  const goal = points.find((point) => point.name === "B");
  await analyst.open(`/fleet?selected=${goal.pointId}`);
  await analyst.submit("Find the way here", { From: { label: "A" } });
  await analyst.sees("4.0 m");
  await inspect(analyst, "route");

  await lead.submit("Close a place", {
    "Or path": { index: 1 },
    Reason: "a ladder",
  });
  await lead.row("a ladder").getByText("and back").waitFor();
  await lead.confirm("Open", lead.row("a ladder"));
  await analyst.sees("Nothing is closed.");
}

async function teachesTwoPoints() {
  await lead.follow("Teach");
  await lead.submit("Teach a robot", { Robot: "sim-001" });
  await lead.click("Start");

  // No point can be captured while the robot moves.
  await lead.jogUntil(
    lead.page.getByRole("button", { name: "Capture point", disabled: true }),
  );
  await lead.page.mouse.up();
  await lead.sees("The robot has confirmed the stop.");
  await lead.click("Capture point");
  await lead.sees("Point 1");

  // The keys work after a capture and with Caps Lock, and the robot stops while one is still down.
  await lead.jogUntil(lead.page.getByText("0.30 m/s"), "W");
  await lead.page.evaluate(() => window.dispatchEvent(new Event("blur")));
  await lead.sees("0.00 m/s");
  await lead.page.keyboard.up("W");
  await lead.click("Capture point");
  await lead.sees("Point 2");

  await lead.submit("Move an axis", { Axis: "hoist", "To (mm": "0" });
  await lead.submit("Record that as a step", { Name: "Lowered" });
  await lead.row("Lowered").waitFor();
  await lead.submit("Drive to a pose", { "X (m)": "0.75" });
  await eventually(
    async () => Math.abs((await api("GET", "/robots/sim-001")).x - 0.75) < 0.02,
  );
  await lead.click("Show samples");
  await lead.page.getByRole("group", { name: "samples" }).waitFor();
  await inspect(lead, "teach");

  await lead.submit("Save as mission", { "Mission name": NAME_WITH_MARKUP });
  await lead.sees("Then checks position");
  await lead.submit("Publish");
}

async function addStep(type, valuesByLabel, place = -1) {
  await lead.page
    .getByRole("button", { name: "Add a step" })
    .nth(place)
    .click();
  await lead.page.getByRole("menuitem", { name: type, exact: true }).click();
  await lead.fill(valuesByLabel);
  await lead.send();
}

async function writesANestedMission() {
  await lead.follow("Missions");
  await lead.submit("New mission", { Name: "Outer" });
  await lead.submit("Add a parameter", { Name: "height", Type: "NUMBER" });
  await addStep("Repeat", { Times: "1" });
  await addStep(
    "Run another mission",
    { Mission: { label: `${NAME_WITH_MARKUP} (v1)` }, Version: "1" },
    0,
  );
  await addStep("Wait for a signal", {
    Signal: "go",
    Question: "Is the shelf clear?",
    "At most": "600",
  });
  await addStep("Hoist", { "To (mm)": "$height", "Expected hoist": "100" });

  await lead.click("Remove step 3");
  await lead.click("Undo");
  await lead.sees("Then checks hoist 100 mm");

  // The dry run is of what is typed, and its fault goes when the step is mended.
  await lead.submit("Dry run", { Robot: "sim-001", height: "300" });
  await lead.sees("Some steps have faults");
  await inspect(lead, "mission");
  await lead.submit("Edit step 3", { "Expected hoist": "$height" });
  await lead.noLongerSees("Some steps have faults");
  await addStep("A maker's action", { Action: "no-such-action" });

  await lead.click("Save draft");
  await lead.submit("Publish");
}

async function runsItAndSeesWhereItFails() {
  await lead.submit("Run v1", { Robot: "sim-001", height: "50" });
  await lead.page
    .locator("ol ol ol .step")
    .getByText(/Running|Done/)
    .first()
    .waitFor();
  await lead.page
    .locator("[aria-current=step]")
    .getByText("for the signal go")
    .waitFor();
  await inspect(lead, "run");

  await lead.submit("Send a signal", { Signal: "go" });
  await lead.page
    .locator(".step[data-tone=bad]")
    .getByText("no-such-action")
    .waitFor();

  // The alert shows on every screen of every user, until somebody acknowledges it.
  await analyst.sees("1 new alert");
  await inspect(analyst, "alert");
  await lead.click("Acknowledge");
  await analyst.noLongerSees("new alert");
}

async function comparesVersions() {
  await lead.follow("Outer v1");
  await lead.click("Remove step 4");
  await lead.click("Save draft");
  await lead.sees("Draft v2");
  await lead.openTab("Versions");
  await lead.click("Show changes");
  await lead.row("Do no-such-action").getByText("Removed").waitFor();
}

async function theAnalystFindsOutWhy() {
  await analyst.follow("Tasks");
  await analyst.row("Carry A → E").waitFor();
  await analyst.row("Run Outer").getByText("lead").waitFor();
  await inspect(analyst, "tasks");
  await analyst.page
    .getByLabel("Status", { exact: true })
    .selectOption("failed");
  await analyst.follow("Run Outer");
  await analyst.sees("Timeline");
  await analyst.sees("lead");
  await inspect(analyst, "task");

  await analyst.follow("Trace");
  await analyst.sees("TaskFailed");
  await inspect(analyst, "trace");
  await analyst.page.goBack();

  await analyst.follow("Replay");
  await analyst.row("sim-001").getByText("Idle").waitFor();
  await analyst.page.getByLabel("Moment").fill("300");
  await analyst.row("sim-001").getByText("Run Outer").waitFor();

  // A link keeps the moment.
  await analyst.page.reload();
  await analyst.row("sim-001").getByText("Run Outer").waitFor();
  await analyst.sees("Speed (m/s)");
  await inspect(analyst, "history");
}

async function theAnalystReplaysTheMessages() {
  await analyst.click("Show messages");
  await analyst.page.getByLabel("Direction").selectOption("OUT");
  await analyst.row("task.assign").waitFor();

  await analyst.click("Show replays");
  await analyst.click("Replay its messages");
  await analyst.row("robot.state.snapshot").waitFor();
  await analyst.submit("Play", { Speed: "8" });
  await analyst.row("task.assign").waitFor();
  await inspect(analyst, "replay");

  await analyst.follow("Alerts");
  await analyst.openTab("Robots' alarms");
  await analyst.page.getByRole("heading", { name: "Alarms" }).waitFor();
  await analyst.openTab("Traffic");
  await analyst.sees("Every robot has found its way.");
}

async function theAnalystReadsTheReports() {
  await eventually(
    async () =>
      (await itemsOf("/tasks?taskType=PICK_DROP&status=completed")).length > 2,
  );
  await analyst.follow("Reports");
  for (const [tab, text] of Object.entries({
    Throughput: "On time",
    Utilisation: "Driven loaded",
    Waiting: "Where robots waited",
    Faults: "Task failed",
  })) {
    await analyst.openTab(tab);
    await analyst.sees(text);
    await inspect(analyst, `report-${tab.toLowerCase()}`);
  }
  await Promise.all([
    analyst.page.waitForEvent("download"),
    analyst.click("Download CSV"),
  ]);

  const [map] = await itemsOf("/maps");
  await lead.open("/reports?tab=Studies");
  await lead.submit("New study", {
    Map: map.mapVersionId,
    "Sizes of fleet": "1, 2",
    "orders an hour": "400",
    "how many hours": "0.03",
  });
  await lead.row("2 on Hall v1").waitFor();
  await inspect(lead, "studies");
}

async function seesWhyNoRobotTakesATask() {
  const [map] = await itemsOf("/maps");
  await api("PATCH", "/robots/sim-002", { service: "DRAINING" });
  const task = await api("POST", "/tasks", {
    taskType: "GO_TO_POINT",
    robotId: "sim-002",
    mapVersionId: map.mapVersionId,
    parameters: { point: "A" },
  });
  await lead.open(`/tasks/${task.taskId}`);
  await lead.sees("Why no robot has it");
  await lead.follow("sim-002");
  await lead.sees("Draining");
  await inspect(lead, "robot");
}

await play([
  watchesTheFleetAndClosesAPlace,
  asksForAWayAndClosesAnAisleBothWays,
  teachesTwoPoints,
  writesANestedMission,
  runsItAndSeesWhereItFails,
  comparesVersions,
  theAnalystFindsOutWhy,
  theAnalystReplaysTheMessages,
  theAnalystReadsTheReports,
  seesWhyNoRobotTakesATask,
  noScreenHasAFlaw,
]);
