// What goes wrong around a user: a stalled link, a second editor, a double click, a new role, and a
// server that restarts. Whoever runs this restarts the server once a mission is called "Restart".

import assert from "node:assert/strict";

import { openLink } from "./link.js";
import {
  SERVER_URL,
  addUser,
  api,
  eventually,
  itemsOf,
  logIn,
  play,
} from "./user.js";

/** A jog that is held up for a second has expired. */
const STALL_MS = 1500;

const link = await openLink(SERVER_URL);
const { userId } = await addUser("operator", "Operator");
const operator = await logIn("operator", link.url);
const admin = await logIn("admin");

async function xOfTheRobot() {
  return (await api("GET", "/robots/sim-001/state")).pose.x;
}

async function missionOfOneWait(name) {
  const steps = [{ stepId: "rest", type: "wait", payload: { seconds: 1 } }];
  const { missionId } = await api("POST", "/missions", { name, steps });
  return `/missions/${missionId}`;
}

async function jogsThatWereHeldUpMoveNothing() {
  await operator.follow("Teach");
  await operator.submit("Teach a robot", { Robot: "sim-001" });
  await operator.click("Start");
  await operator.jogUntil(operator.page.getByText("0.30 m/s"));

  link.stall();
  await operator.sees("The connection is lost");
  await operator.noLongerSees("0.30 m/s");
  await operator.button("Stop").dispatchEvent("click");
  await operator.sees("The robot has not confirmed the stop.");
  await operator.page.waitForTimeout(STALL_MS);
  const stoodAt = await xOfTheRobot();

  // The button is still held when the link comes back.
  link.resume();
  await operator.noLongerSees("The connection is lost");
  await operator.sees("The robot has confirmed the stop.");
  await operator.page.waitForTimeout(STALL_MS);
  assert.equal(await xOfTheRobot(), stoodAt);
  await operator.page.mouse.up();
}

async function aSecondDriverHasToTakeOver() {
  await admin.open(new URL(operator.page.url()).hash.slice(1));
  await admin.sees("operator is driving.");
  await admin.confirm("Take over");
  await operator.sees("is driving.");
  await admin.click("End teaching");
  await admin.sees("The robot is released");
}

async function twoEditorsDoNotOverwriteEachOther() {
  const path = await missionOfOneWait("Shared");
  await operator.open(path);
  await admin.open(path);
  await admin.submit("Edit step 1", { Seconds: "2" });
  await admin.click("Save draft");
  await operator.sees("Wait 2 s");

  await operator.submit("Edit step 1", { Seconds: "3" });
  await admin.submit("Edit step 1", { Seconds: "4" });
  await operator.noLongerSees("The draft is saved");

  // The operator saves before their page has heard of the other's save.
  link.stall();
  await admin.click("Save draft");
  await admin.noLongerSees("Unsaved");
  await operator.click("Save draft");
  link.resume();

  await operator.sees("nothing was saved");
  await operator.sees("Somebody else has saved this mission");
  await operator.sees("Wait 3 s");
  assert.equal((await api("GET", path)).steps[0].payload.seconds, 4);
  await operator.confirm("Drop my edits");
  await operator.sees("Wait 4 s");
}

async function aDoubleClickIsOneCommand() {
  await api("PATCH", "/robots/sim-001", { service: "DRAINING" });
  await operator.open("/tasks?status=queued");
  for (const action of ["first", "second"]) {
    await operator.click("New task");
    await operator.fill({ "What to do": "CUSTOM", Action: action });
    await operator.button("Queue it").dblclick();
    await operator.row(`Do ${action}`).waitFor();
  }
  assert.equal((await itemsOf("/tasks")).length, 2);

  await operator.button("Cancel task", operator.row("Do second")).dblclick();
  await operator.button("Cancel task", operator.dialog).dblclick();
  await operator.noLongerSees("Do second");
  assert.deepEqual(
    (await itemsOf("/tasks")).map((task) => task.status),
    ["QUEUED", "CANCELED"],
  );
}

async function aCommandWhoseAnswerIsLostTakesEffectOnce() {
  await operator.page.route(
    "**/api/v1/tasks",
    (route) => route.fetch().then(() => route.abort()),
    { times: 1 },
  );
  await operator.click("New task");
  await operator.fill({ "What to do": "CUSTOM", Action: "third" });
  await operator.click("Queue it");
  await operator.sees("The server did not answer.");
  await operator.send();
  assert.equal((await itemsOf("/tasks")).length, 3);
}

async function editsOutlastNavigationAndARestart() {
  const path = await missionOfOneWait("Patient");
  await operator.open(path);
  await operator.submit("Edit step 1", { Seconds: "7" });
  await operator.follow("Fleet");
  await operator.open(path);
  await operator.sees("Wait 7 s");

  await api("POST", "/missions", { name: "Restart" });
  await operator.sees("The connection is lost");
  await operator.sees("Wait 7 s");
  await operator.noLongerSees("The connection is lost");

  await operator.page.reload();
  await operator.click("Save draft");
  await operator.sees("The draft is saved");
  assert.equal((await api("GET", path)).steps[0].payload.seconds, 7);
}

async function aNewRoleReachesTheOpenPage() {
  await admin.open(`/admin?user=${userId}`);
  await admin.submit("Change role", { Role: "Viewer" });

  await eventually(
    async () =>
      (await operator.page.getByRole("link", { name: "Teach" }).count()) === 0,
  );
  assert.equal(await operator.button("Add a step").count(), 0);
}

await play([
  jogsThatWereHeldUpMoveNothing,
  aSecondDriverHasToTakeOver,
  twoEditorsDoNotOverwriteEachOther,
  aDoubleClickIsOneCommand,
  aCommandWhoseAnswerIsLostTakesEffectOnce,
  editsOutlastNavigationAndARestart,
  aNewRoleReachesTheOpenPage,
]);
