// Drives the hub with the stock client and its default timeouts.
// Arguments: the server's URL and a token.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { HubConnectionBuilder } from "@microsoft/signalr";

const TOPICS = [
  "fleet.summary.snapshot",
  "fleet.summary.updated",
  "task.status.changed",
  "robot.session.updated",
  "teach.session.snapshot",
  "teach.session.updated",
  "teach.point.created",
  "teach.mission.updated",
  "teach.execution.updated",
];

const WAIT_TIMEOUT_MS = 60_000;
const POLL_INTERVAL_MS = 50;

/** Longer than the 30 s of silence after which the client gives a connection up. */
const IDLE_MS = 33_000;

const [url, token] = process.argv.slice(2);
const receivedMessages = [];
let reconnectCount = 0;

const hub = await connect();
const sessionId = await openTeachSession();
await joinGroupsAndGetSnapshots(sessionId);
await recordPoint(sessionId);
const missionId = await saveAndPublishMission(sessionId);
await runMission(missionId);
await stayConnectedWhileIdle();
await rejoinAfterServerRestart();
await hub.stop();

async function connect() {
  const connection = new HubConnectionBuilder()
    .withUrl(`${url}/hubs/realtime`, { accessTokenFactory: () => token })
    .withAutomaticReconnect()
    .build();

  for (const topic of TOPICS) {
    connection.on(topic, (message) => receivedMessages.push(message));
  }
  connection.onreconnected(() => {
    reconnectCount += 1;
  });

  await connection.start();
  return connection;
}

async function openTeachSession() {
  const session = await post("/teach/sessions", { robotId: "sim-001" });
  return session.teachSessionId;
}

async function joinGroupsAndGetSnapshots(sessionId) {
  await Promise.all([
    hub.invoke("JoinFleet"),
    hub.invoke("JoinMissions"),
    hub.invoke("JoinTeachSession", sessionId),
  ]);
  await waitForMessage("fleet.summary.snapshot", { onlineCount: 1 });
  await waitForMessage("teach.session.snapshot", { status: "DRAFT" });
}

async function recordPoint(sessionId) {
  await post(`/teach/sessions/${sessionId}/start`);
  await waitForMessage("teach.session.updated", { status: "RECORDING" });

  await post(`/teach/sessions/${sessionId}/points`, { label: "here" });
  await waitForMessage("teach.point.created", { label: "here" });
}

async function saveAndPublishMission(sessionId) {
  const mission = await post(`/teach/sessions/${sessionId}/save-mission`, {
    missionName: "Live",
  });
  await post(`/missions/${mission.missionId}/publish`);
  await waitForMessage("teach.mission.updated", { status: "PUBLISHED" });
  return mission.missionId;
}

async function runMission(missionId) {
  await post("/executions", { missionId });
  await waitForMessage("teach.execution.updated", { status: "DONE" });
  await waitForMessage("task.status.changed", { status: "COMPLETED" });
}

/** With nothing to tell, only the server's pings keep the client from its timeout. */
async function stayConnectedWhileIdle() {
  await hub.invoke("LeaveFleet");
  await sleep(IDLE_MS);

  assert.equal(hub.state, "Connected");
  assert.equal(reconnectCount, 0);
}

async function rejoinAfterServerRestart() {
  // The test that runs this client restarts the server when it reads this line.
  console.log("restart the server");
  await waitUntil("the reconnect", () => reconnectCount === 1);

  await hub.invoke("JoinMissions");
  await post("/missions", { name: "After" });
  await waitForMessage("teach.mission.updated", { name: "After" });
}

async function post(path, body = {}) {
  const response = await fetch(`${url}/api/v1${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });
  assert.ok(response.ok, `${path} answered ${response.status}`);
  return response.json();
}

/** Waits for a message whose payload has these fields. One that has already come counts too. */
async function waitForMessage(topic, expectedFields) {
  function isExpected(message) {
    return (
      message.topic === topic && hasFields(message.payload, expectedFields)
    );
  }

  await waitUntil(topic, () => receivedMessages.some(isExpected));
}

function hasFields(payload, fields) {
  return Object.entries(fields).every(
    ([name, value]) => payload[name] === value,
  );
}

async function waitUntil(description, condition) {
  let waitedMs = 0;
  while (!condition()) {
    assert.ok(waitedMs < WAIT_TIMEOUT_MS, `gave up waiting for ${description}`);
    await sleep(POLL_INTERVAL_MS);
    waitedMs += POLL_INTERVAL_MS;
  }
}
